import { basename } from 'node:path'
import type { Project } from '../config/project.ts'
import { unless } from '../errors/expected.ts'
import { matchesLeave, sharedDaemonName } from '../ownership/daemons.ts'
import type { Owner } from '../ownership/owner.ts'
import { holderName, holderOf } from '../ports/holder.ts'
import { processName } from '../process/name.ts'
import type { Variables } from '../process/shell.ts'
import { system } from '../process/system/system.ts'
import { sameRepository } from '../worktree/whereabouts.ts'
import { findWorktree } from '../worktree/worktree.ts'
import type { SocketFinding } from './finding.ts'
import { ownerName, ownerOfProcess, runningOwners, stackWithPort, type Running } from './port-owner.ts'
import { namesLeadingTo, purposeOf, type Purpose } from './purpose.ts'
import type { OwnSocket } from './sampler.ts'

/** A service, step or test run. */
export interface Client {
  /** For messages, such as `api` or `The tests`. */
  name: string
  project: Project
  /** Its whole environment. */
  env: Variables
}

type Judgement = Pick<SocketFinding, 'isFault' | 'hint'> & { holder: string }

/** Judges the connections that an owner's processes make to servers other than their own. */
export class Connections {
  readonly #owner: Owner
  readonly #clientOf: (group: string) => Client | undefined
  /** A server may stop listening and keep its connections, so a port that was its own is remembered. */
  readonly #listened = new Set<number>()
  /** By process and port, while they last. */
  #judged = new Set<string>()

  constructor(owner: Owner, clientOf: (group: string) => Client | undefined) {
    this.#owner = owner
    this.#clientOf = clientOf
  }

  /** The findings among those that are new since the last look. */
  async judge(sockets: OwnSocket[]): Promise<SocketFinding[]> {
    for (const { port, peer } of sockets) if (!peer) this.#listened.add(port)
    const ownEnds = new Set(sockets.map(({ port }) => port))
    const earlier = this.#judged
    this.#judged = new Set()
    const fresh = sockets.flatMap(({ pid, port, peer, group }) => {
      // One from a port that it listens on was accepted, and one to such a port is to its own server.
      if (!peer || !group || this.#listened.has(port) || this.#listened.has(peer) || ownEnds.has(peer)) return []
      const key = `${pid} ${peer}`
      const isNew = !earlier.has(key) && !this.#judged.has(key)
      this.#judged.add(key)
      const client = isNew && this.#clientOf(group)
      return client ? { pid, port: peer, client } : []
    })
    // The names are read first, since a process may be about to end.
    const commands = await system.commands(fresh.map(({ pid }) => pid))
    const findings: SocketFinding[] = []
    for (const { pid, port, client } of fresh) {
      const judgement = await judgeConnection(port, client, this.#owner)
      if (!judgement) continue
      const { holder, ...rest } = judgement
      const from = processName(commands?.get(pid) || 'a process', pid)
      const message = `${client.name} connected from ${from} to port ${port}, ${holder}`
      findings.push({ service: client.name, pid, kind: 'connection', port, message, ...rest })
    }
    return findings
  }
}

async function judgeConnection(port: number, client: Client, self: Owner): Promise<Judgement | undefined> {
  const { project, env } = client
  const purpose = purposeOf(port, project, env)
  if (purpose.kind === 'shared') return undefined
  const running = runningOwners()
  const isOwn = ({ dir, owner }: Running): boolean =>
    basename(dir) === env.HARNESS_STACK ||
    [owner.nonce, owner.within].includes(self.nonce) ||
    (owner.temporary && owner.root === project.worktree.root)
  const stack = stackWithPort(port, running)
  // Finding a port's holder means looking into every process.
  if (!stack && purpose.kind === 'unknown' && running.every(isOwn)) return undefined
  const holder = stack ? undefined : await holderOf(port)
  // Whichever worktree starts such a daemon, it serves them all.
  if (holder && purpose.kind === 'unknown' && (sharedDaemonName(holder.command) || matchesLeave(holder.command, self)))
    return undefined
  const other = stack ?? (holder && (await ownerOfProcess(holder, running)))
  if (other && isOwn(other)) return undefined

  const share = `If all worktrees are meant to share it, add ${port} to shared in ${project.file ?? 'harness.config.yaml'}`
  const hint = `${fixFor(port, purpose, env)}. ${share}`
  if (other && isSibling(other.owner, project)) return { isFault: true, holder: `held by ${ownerName(other)}`, hint }
  if (!('what' in purpose)) return undefined
  const held = `${purpose.what}, held by ${other?.owner.root ? ownerName(other) : holderName(holder)}`
  if (purpose.kind === 'replaced') return { isFault: true, holder: held, hint }
  return { isFault: false, holder: held, hint: `To give each worktree its own, make it a service. ${share}` }
}

/** Whether it works for another worktree of the project's repository. */
function isSibling({ root }: Owner, { worktree }: Project): boolean {
  const other = root && root !== worktree.root && unless(['usage', 'worktree-broken'], () => findWorktree(root))
  return Boolean(other && sameRepository(other, worktree))
}

function fixFor(port: number, purpose: Purpose, env: Variables): string {
  const [leading] = namesLeadingTo(port, env)
  if (leading) return `${leading} leads there, so set it to the stack's own address under env`
  const source = purpose.kind === 'replaced' ? purpose.instead : 'the variable that harness sets'
  return `Have it take the address from ${source} in its environment, ahead of any file or default`
}
