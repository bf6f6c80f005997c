import { chooseSeed, requireKnown } from '../config/choose.ts'
import type { Project } from '../config/project.ts'
import { factsOf, HarnessError } from '../errors/error.ts'
import { silent, type Progress } from '../errors/progress.ts'
import { thisProcess } from '../ownership/holder.ts'
import { liveOwner } from '../ownership/owner.ts'
import { signalAll } from '../process/signal.ts'
import { readStackIfSound, type StackRecord } from '../supervisor/record.ts'
import { bringUp } from './bring-up.ts'
import { temporaryPlan } from './draft.ts'
import { Link } from './link.ts'
import type { SupervisorProcess } from './spawn.ts'
import { viewOf, type StackView } from './view.ts'

export interface TemporaryOptions {
  seed?: string
  /** The services to start, with all that they need. Default: all. */
  services?: string[]
  /** Lets the stack outlive this process, until `stop` or `harness sweep --all`. */
  keep?: boolean
  /** A supervisor that was spawned ahead. */
  spawned?: SupervisorProcess
  /** Gives up a start that is under way. */
  signal?: AbortSignal
}

/** A stack that belongs to this process, and ends with it, data included. */
export class TemporaryStack {
  readonly link: Link
  readonly #start: string[]
  #record: StackRecord
  #queue: Promise<unknown> = Promise.resolve()

  private constructor(link: Link, record: StackRecord, start: string[]) {
    this.link = link
    this.#record = record
    this.#start = start
  }

  static async start(project: Project, options: TemporaryOptions, progress: Progress): Promise<TemporaryStack> {
    const all = project.services.map(({ name }) => name)
    const { services: start = all, keep = false, signal } = options
    signal?.throwIfAborted()
    if (!Array.isArray(start))
      throw new HarnessError({
        code: 'usage',
        message: 'services must be a list of names',
        hint: "Write services: ['api']",
      })
    requireKnown('service', start, all)
    const plan = temporaryPlan(project, chooseSeed(project, options.seed))
    const link = Link.launch(plan, keep ? undefined : thisProcess(), options.spawned)
    const giveUp = (): void => signalAll([link.owner.supervisor], 'SIGTERM')
    signal?.addEventListener('abort', giveUp)
    try {
      const record = await bringUp(link, plan, { start, restart: [] }, progress)
      signal?.throwIfAborted()
      if (keep) link.keep()
      return new TemporaryStack(link, record, start)
    } catch (error) {
      await link.stop()
      throw withoutLogHint(error)
    } finally {
      signal?.removeEventListener('abort', giveUp)
    }
  }

  /** The record as it is now, or as it last was. */
  get record(): StackRecord {
    return (this.#record = readStackIfSound(this.link.dir) ?? this.#record)
  }

  get view(): StackView {
    return viewOf(this.record, liveOwner(this.link.dir))
  }

  /** New processes on the same data and ports. */
  async restart(services: string[] = this.#start, progress: Progress = silent): Promise<void> {
    if (!liveOwner(this.link.dir))
      throw new HarnessError({ code: 'not-running', message: 'This stack has ended', hint: 'Start another' })
    const { plan } = this.record
    requireKnown(
      'service',
      services,
      plan.project.services.map(({ name }) => name),
    )
    const request = { plan, start: services, restart: services, partial: false }
    const restarted = Promise.allSettled([this.#queue]).then(() => this.link.send(request, progress))
    this.#queue = restarted
    this.#record = await restarted
  }

  stop(): Promise<void> {
    return this.link.stop()
  }
}

/** The logs of a failed start have gone with the stack, and `harness logs` would show another's. */
function withoutLogHint(error: unknown): unknown {
  const facts = factsOf(error)
  const hint = facts.hint?.replace(
    /To see [^.]*, run harness logs.*/,
    'To start it with logs that stay, run harness up',
  )
  return hint === facts.hint ? error : new HarnessError({ ...facts, hint })
}
