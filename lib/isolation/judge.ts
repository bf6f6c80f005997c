import { basename } from 'node:path'
import type { Project } from '../config/project.ts'
import { unless } from '../errors/expected.ts'
import { matchesLeave, sharedDaemonName } from '../ownership/daemons.ts'
import type { Owner } from '../ownership/owner.ts'
import { holderName, holderOf, type PortHolder } from '../ports/holder.ts'
import type { Variables } from '../process/shell.ts'
import { hasListener } from '../process/system/proc-sockets.ts'
import { hasProc, system } from '../process/system/system.ts'
import { sameRepository } from '../worktree/whereabouts.ts'
import { findWorktree } from '../worktree/worktree.ts'
import { sharingHint, type SocketFinding } from './finding.ts'
import { FIRST_RANDOM } from './listeners.ts'
import { ownerName, ownerOfProcess, runningOwners, stackWithPort, type Running } from './port-owner.ts'
import { namesLeadingTo, purposeOf, type Purpose } from './purpose.ts'

/** A service, step or test run. */
export interface Client {
  /** For messages, such as `api` or `The tests`. */
  name: string
  project: Project
  /** Its whole environment. */
  env: Variables
}

/** `server` says what is on the port, and who holds it. */
type Judgement = Pick<SocketFinding, 'isFault' | 'hint'> & { server: string }

/** Decides what it means that one of an owner's processes has connected to a port. */
export class PortJudge {
  readonly #owner: Owner
  /** Finding a port's holder means looking into every process, so each is remembered while it lives. */
  readonly #holders = new Map<number, PortHolder | undefined>()

  constructor(owner: Owner) {
    this.#owner = owner
  }

  async of(port: number, client: Client): Promise<Judgement | undefined> {
    const { project, env } = client
    const purpose = purposeOf(port, project, env)
    if (purpose.kind === 'shared') return undefined
    const isOwn = ({ dir, owner }: Running): boolean =>
      basename(dir) === env.HARNESS_STACK ||
      [owner.nonce, owner.within].includes(this.#owner.nonce) ||
      (owner.temporary && owner.root === project.worktree.root)
    const running = runningOwners()
    if (purpose.kind === 'unknown' && running.every(isOwn)) return undefined
    const stack = stackWithPort(port, running)
    if (stack && isOwn(stack)) return undefined
    const holder = await this.#holderOf(port)
    // A server that has ended may have been the run's own.
    if (!holder && !mayHaveListener(port)) return undefined
    const other = (holder && !this.#isDaemon(holder) && (await ownerOfProcess(holder, running))) || stack
    if (other && isOwn(other)) return undefined

    const held = `held by ${other?.owner.root ? ownerName(other) : holderName(holder)}`
    const [fix, sharing] = [fixFor(port, purpose, env), sharingHint(port, project)]
    if (other && isSibling(other.owner, project)) {
      // To list a random port, or one that harness gave to that stack, would only hide the fault.
      const isShareable = !stack && port < FIRST_RANDOM
      return { isFault: true, server: held, hint: isShareable ? `${fix}. ${sharing}` : fix }
    }
    if (!('what' in purpose)) return undefined
    const server = `${purpose.what}, ${held}`
    if (purpose.kind === 'replaced') return { isFault: true, server, hint: `${fix}. ${sharing}` }
    return { isFault: false, server, hint: `To give each worktree its own, make it a service. ${sharing}` }
  }

  async #holderOf(port: number): Promise<PortHolder | undefined> {
    if (!mayHaveListener(port)) return undefined
    const known = this.#holders.get(port)
    if (!this.#holders.has(port) || (known && !system.mayBeRunning(known)))
      this.#holders.set(port, await holderOf(port))
    return this.#holders.get(port)
  }

  /** Whichever worktree starts such a daemon, it serves them all. */
  #isDaemon({ command }: PortHolder): boolean {
    return sharedDaemonName(command) !== undefined || matchesLeave(command, this.#owner)
  }
}

/** Only Linux shows other users' listeners. */
function mayHaveListener(port: number): boolean {
  return !hasProc || hasListener(port)
}

/** Whether it works for another worktree of the project's repository. */
function isSibling({ root }: Owner, { worktree }: Project): boolean {
  const other = root && root !== worktree.root && unless(['usage', 'worktree-broken'], () => findWorktree(root))
  return Boolean(other && sameRepository(other, worktree))
}

function fixFor(port: number, purpose: Purpose, env: Variables): string {
  const [leading] = namesLeadingTo(port, env)
  if (leading) return `${leading} leads there, so set it to the stack's own address under env`
  const source = purpose.kind === 'replaced' ? `${purpose.instead} in its environment` : "harness's variables"
  return `Have it take the address from ${source}, ahead of any file or default`
}
