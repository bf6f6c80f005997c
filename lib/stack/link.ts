import { inheritedVariables } from '../env/inherited.ts'
import { codeOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { newNonce } from '../home/nonce.ts'
import { writeRecord } from '../home/records.ts'
import { endOwner } from '../ownership/cleanup.ts'
import { livenessOf } from '../ownership/holder.ts'
import { inheritedNonce } from '../ownership/marks.ts'
import { createOwner, type Owner } from '../ownership/owner.ts'
import { signalAll } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import type { ProcessId } from '../process/system/types.ts'
import { until } from '../process/until.ts'
import { engineOf } from '../services/compose/docker.ts'
import type { Plan } from '../supervisor/plan.ts'
import { readStackIfSound, type StackRecord } from '../supervisor/record.ts'
import { KEEP, requestPath, WAKE, type Commission, type Request } from '../supervisor/request.ts'
import { spawnSupervisor, type SupervisorProcess } from './spawn.ts'

/** A client's hold on a supervisor. Only one client at a time may send requests. */
export class Link {
  readonly dir: string
  readonly owner: Owner
  /** Present when this process started the supervisor. */
  readonly #child: SupervisorProcess | undefined
  readonly #afterStop: (() => Promise<void>)[] = []
  /** This process holds the lifeline of a supervisor that it started, until that has answered. */
  readonly #letGo: () => void
  #commissioned: boolean

  constructor(dir: string, owner: Owner, child?: SupervisorProcess, letGo: () => void = () => {}) {
    this.#letGo = letGo
    this.dir = dir
    this.owner = owner
    this.#child = child
    this.#commissioned = !child
  }

  /** Starts a supervisor, tied to this process until `keep`. Without a `holder` to end with, it is its own owner. */
  static launch(plan: Plan, holder: ProcessId | undefined, child: SupervisorProcess = spawnSupervisor()): Link {
    const supervisor = system.identify(child.pid ?? 0)
    const { pid, started } = holder ?? supervisor
    const { owner, letGo } = createOwner(plan.dir, {
      pid,
      started,
      within: pid === process.pid ? inheritedNonce() : undefined,
      supervisor,
      kept: !holder,
      temporary: plan.kind === 'temporary',
      leave: plan.project.leave,
      root: plan.project.worktree.root,
      engine: plan.project.services.some(({ kind }) => kind === 'compose') ? engineOf(process.env) : undefined,
    })
    if (child.exitCode !== null || child.signalCode) letGo()
    child.once('exit', letGo)
    return new Link(plan.dir, owner, child, letGo)
  }

  /** Whether this process started the supervisor. */
  get isOwn(): boolean {
    return this.#child !== undefined
  }

  /** Whether a supervisor that this process started was killed outright. */
  get wasKilled(): boolean {
    return Boolean(this.#child?.signalCode)
  }

  /** Resolves with the stack's record once the supervisor has done as asked. */
  async send(asked: Omit<Request, 'id' | 'inherited'>, progress: Progress): Promise<StackRecord> {
    const id = newNonce()
    if (livenessOf(this.owner) === 'dead') throw this.#stopped(false)
    writeRecord(requestPath(this.dir), { ...asked, id, inherited: inheritedVariables() } satisfies Request)
    if (this.#commissioned) signalAll([this.owner.supervisor], WAKE)
    else this.#child?.stdin.write(`${JSON.stringify({ dir: this.dir, owner: this.owner } satisfies Commission)}\n`)
    this.#commissioned = true

    progress.waiting('the supervisor')
    let told = 0
    return until(() => {
      const record = readStackIfSound(this.dir)
      if (record?.reply.request === id) {
        this.#letGo()
        const { notices, outcome } = record.reply
        for (; told < notices.length; told++) progress.notice(notices[told] ?? '')
        if (outcome === 'done') return record
        if (outcome) throw new HarnessError(outcome)
        progress.waiting(awaited(record))
      }
      if (livenessOf(this.owner) === 'dead') throw this.#stopped(record?.reply.request === id)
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
    return new HarnessError({
      code: heard || this.isOwn ? 'interrupted' : 'unheard',
      message: 'The stack was stopped before it was ready',
      hint: 'To see how far it got, run harness logs',
    })
  }
}

function awaited({ services, ports }: StackRecord): string {
  return Object.entries(services)
    .filter(([, { state }]) => state === 'starting')
    .map(([name]) => (ports.numbers[name] ? `${name} (port ${ports.numbers[name]})` : name))
    .join(', ')
}
