import { dirname } from 'node:path'
import { variablePrefix } from '../config/names.ts'
import { codeOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, privateDir, removeTree } from '../home/paths.ts'
import { writeRecord } from '../home/records.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { startDir } from '../ownership/folders.ts'
import { livenessOf } from '../ownership/holder.ts'
import { inheritedNonce } from '../ownership/marks.ts'
import { createOwner, type Owner } from '../ownership/owner.ts'
import { signalAll } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import type { ProcessId } from '../process/system/types.ts'
import { until } from '../process/until.ts'
import { engineOf } from '../services/compose/docker.ts'
import { readCause } from '../supervisor/cause.ts'
import type { Draft } from '../supervisor/plan.ts'
import { readLive, readStack, type LiveRecord } from '../supervisor/record.ts'
import { KEEP, requestPath, WAKE, type Request, type SupervisorOptions } from '../supervisor/request.ts'
import { spawnSupervisor, type SupervisorProcess } from './spawn.ts'
import type { RunningStack } from './view.ts'

/** A client's hold on a supervisor. Only one client at a time may send requests. */
export class Link {
  readonly dir: string
  readonly owner: Owner
  /** Present when this process started the supervisor. */
  readonly #child: SupervisorProcess | undefined
  readonly #afterStop: (() => Promise<void>)[] = []
  /** This process holds the lifeline of a supervisor that it started, until that has answered. */
  readonly #letGo: () => void
  #hasOptions: boolean

  constructor(dir: string, owner: Owner, child?: SupervisorProcess, letGo: () => void = () => {}) {
    this.#letGo = letGo
    this.dir = dir
    this.owner = owner
    this.#child = child
    this.#hasOptions = !child
  }

  /** Starts a supervisor, tied to this process until `keep`. Without a `holder` to end with, it is its own owner. */
  static launch(draft: Draft, holder: ProcessId | undefined, child: SupervisorProcess = spawnSupervisor()): Link {
    const supervisor = system.identify(child.pid ?? 0)
    const { pid, started } = holder ?? supervisor
    const { owner, letGo } = createOwner(draft.dir, {
      pid,
      started,
      within: pid === process.pid ? inheritedNonce() : undefined,
      supervisor,
      kept: !holder,
      temporary: draft.kind === 'temporary',
      leave: draft.project.leave,
      root: draft.project.worktree.root,
      engine: draft.project.services.some(({ kind }) => kind === 'compose') ? engineOf(process.env) : undefined,
    })
    if (child.exitCode !== null || child.signalCode) letGo()
    child.once('exit', letGo)
    // A cleanup by an earlier version of harness doesn't know this folder.
    entriesOf(dirname(startDir(draft.dir, owner.nonce))).forEach(removeTree)
    privateDir(startDir(draft.dir, owner.nonce))
    return new Link(draft.dir, owner, child, letGo)
  }

  /** Whether this process started the supervisor. */
  get isOwn(): boolean {
    return this.#child !== undefined
  }

  /** Whether a supervisor that this process started was killed outright. */
  get wasKilled(): boolean {
    return Boolean(this.#child?.signalCode)
  }

  /** Resolves with the stack's records once the supervisor has done as asked. */
  async send(request: Request, progress: Progress): Promise<RunningStack> {
    const id = newNonce()
    if (livenessOf(this.owner) === 'dead') throw this.#stopped(false)
    writeRecord(requestPath(this.dir, this.owner.nonce), { ...request, id })
    if (this.#hasOptions) signalAll([this.owner.supervisor], WAKE)
    else
      this.#child?.stdin.write(`${JSON.stringify({ dir: this.dir, owner: this.owner } satisfies SupervisorOptions)}\n`)
    this.#hasOptions = true

    progress.waiting('the supervisor')
    let told = 0
    let isHeard = false
    return until(() => {
      const live = readLive(this.dir, this.owner.nonce)
      if (live?.reply.request === id) {
        isHeard = true
        this.#letGo()
        const { notices, outcome } = live.reply
        for (; told < notices.length; told++) progress.notice(notices[told] ?? '')
        if (outcome && outcome !== 'done') throw new HarnessError(outcome)
        const record = outcome && readStack(this.dir)
        if (record) return { dir: this.dir, owner: this.owner, record, live }
        if (outcome) throw this.#stopped(true)
        progress.waiting(awaited(live))
      }
      if (livenessOf(this.owner) === 'dead') throw this.#stopped(isHeard)
      return false
    })
  }

  /** A stack that ends takes its folder and database from under the client, whose own error then only misleads. */
  explain(error: unknown): unknown {
    return codeOf(error) !== 'unheard' && livenessOf(this.owner) === 'dead' ? this.#stopped(true) : error
  }

  /** Cuts the tie, so that the stack outlives this process. */
  keep(): void {
    this.#child?.stdin.end(`${KEEP}\n`)
  }

  /** Has `stop` also let go of something that this process holds for the stack. */
  afterStop(release: () => Promise<void>): void {
    this.#afterStop.push(release)
  }

  /** Resolves when every process is gone. */
  async stop(): Promise<void> {
    await endOwner(this.dir, this.owner)
    this.#letGo()
    this.#child?.stdin.destroy()
    for (const release of this.#afterStop.splice(0)) await release()
  }

  #stopped(heard: boolean): HarnessError {
    const cause = readCause(this.dir)
    return new HarnessError({
      code: heard || this.isOwn ? 'interrupted' : 'unheard',
      message: cause ? `The stack stopped, since ${cause}` : 'The stack was stopped before it was ready',
      hint: 'To see how far it got, run harness logs',
    })
  }
}

function awaited({ services, variables }: LiveRecord): string {
  const portOf = (name: string): string | null | undefined => variables.computed[`${variablePrefix(name)}_PORT`]
  return Object.entries(services)
    .filter(([, { state }]) => state === 'starting')
    .map(([name]) => (portOf(name) ? `${name} (port ${portOf(name)})` : name.replace(/^_/, '')))
    .join(', ')
}
