import { chooseSeed, requireKnown } from '../config/choose.ts'
import type { Project } from '../config/project.ts'
import { checkCommands, serviceCommands } from '../env/commands.ts'
import { inheritedVariables } from '../env/inherited.ts'
import { environmentOf, type OwnEnv } from '../env/variables.ts'
import { factsOf, HarnessError } from '../errors/error.ts'
import { silent, type Progress } from '../errors/progress.ts'
import { newTemporaryDir } from '../ownership/folders.ts'
import { thisProcess } from '../ownership/holder.ts'
import { liveOwner } from '../ownership/owner.ts'
import { requireLastingStack, requireLoopback } from '../ownership/sandbox.ts'
import { newQueue } from '../process/queue.ts'
import type { Variables } from '../process/shell.ts'
import { signalAll } from '../process/signal.ts'
import type { Plan } from '../supervisor/plan.ts'
import { bringUp, type Started } from './bring-up.ts'
import { temporaryDraft } from './draft.ts'
import { Link } from './link.ts'
import type { SupervisorProcess } from './spawn.ts'
import { stackIn } from './status.ts'
import { viewOf, type RunningStack, type StackView } from './view.ts'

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
  readonly plan: Plan
  readonly #services: string[]
  readonly #inOrder = newQueue()
  /** Its records go when it ends. */
  #last: RunningStack

  private constructor(link: Link, { plan, stack }: Started, services: string[]) {
    this.link = link
    this.plan = plan
    this.#last = stack
    this.#services = services
  }

  static async start(project: Project, options: TemporaryOptions, progress: Progress): Promise<TemporaryStack> {
    const all = project.services.map(({ name }) => name)
    const { services = all, keep = false, signal } = options
    signal?.throwIfAborted()
    if (!Array.isArray(services))
      throw new HarnessError({
        code: 'usage',
        message: 'services must be a list of names',
        hint: "Write services: ['api']",
      })
    requireKnown('service', services, all)
    checkCommands(project, serviceCommands(project, services))
    const seed = chooseSeed(project, options.seed)
    if (keep) requireLastingStack()
    await requireLoopback()
    const draft = temporaryDraft(project, seed, newTemporaryDir())
    const link = Link.launch(draft, keep ? undefined : thisProcess(), options.spawned)
    const giveUp = (): void => signalAll([link.owner.supervisor], 'SIGTERM')
    signal?.addEventListener('abort', giveUp)
    try {
      const started = await bringUp(link, draft, { services, restart: [] }, progress)
      signal?.throwIfAborted()
      if (keep) link.keep()
      return new TemporaryStack(link, started, services)
    } catch (error) {
      await link.stop()
      throw withoutLogHint(error)
    } finally {
      signal?.removeEventListener('abort', giveUp)
    }
  }

  /** Its records as they are now, or as they last were. */
  get records(): RunningStack {
    const { owner, live, ...rest } = stackIn(this.link.dir) ?? this.#last
    return (this.#last = owner && live ? { ...rest, owner, live } : this.#last)
  }

  get view(): StackView {
    const { dir, record } = this.#last
    return viewOf(stackIn(dir) ?? { dir, record })
  }

  /** The one in the backend's latest ready event. */
  get token(): string | undefined {
    return this.records.live.variables.computed.HARNESS_TOKEN ?? undefined
  }

  /** A whole environment for a program that uses the stack. */
  environment(own?: OwnEnv): Variables {
    return environmentOf(this.records.live.variables, inheritedVariables(), own)
  }

  /** New processes on the same data and ports. */
  async restart(services: string[] = this.#services, progress: Progress = silent): Promise<void> {
    if (!liveOwner(this.link.dir))
      throw new HarnessError({ code: 'not-running', message: 'This stack has ended', hint: 'Start another' })
    const known = this.plan.project.services.map(({ name }) => name)
    requireKnown('service', services, known)
    this.#last = await this.#inOrder(() => this.link.send({ kind: 'start', services, restart: services }, progress))
  }

  /** Ends its services, if it still has any, and keeps its data and ports for `resume`, for as long as this process lives. */
  async suspend(): Promise<void> {
    if (liveOwner(this.link.dir))
      await this.#inOrder(() => this.link.send({ kind: 'stop', endsWith: thisProcess() }, silent))
  }

  async resume(progress: Progress): Promise<void> {
    try {
      this.#last = await this.#inOrder(() => this.link.send({ kind: 'start' }, progress))
    } catch (error) {
      await this.suspend()
      throw error
    }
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
