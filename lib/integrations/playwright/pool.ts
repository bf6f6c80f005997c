import { chooseSeed } from '../../config/choose.ts'
import { DEFAULT_MODE } from '../../config/load.ts'
import type { Project } from '../../config/project.ts'
import { silent } from '../../errors/progress.ts'
import { openProject } from '../../setup/open-project.ts'
import { shareImages } from '../../stack/compose/shared-images.ts'
import { Spares } from '../../stack/spares.ts'
import { spawnSupervisor, type SupervisorProcess } from '../../stack/spawn.ts'
import { TemporaryStack } from '../../stack/temporary.ts'
import { requireSomethingToRun } from '../../stack/up.ts'
import { holdHost } from '../../stores/host.ts'
import { findWorktree } from '../../worktree/worktree.ts'

export interface StackChoice {
  seed?: string
  mode?: string
  fresh: boolean
}

export interface Loan {
  stack: TemporaryStack
  /** A stack that was the test's own then ends in the background. */
  release: () => void
}

/** Enough for tests that alternate between two seeds. Each spare holds a whole stack's memory. */
const MAX_SPARES = 2

/** One worker's stacks: a shared one per mode, and a spare for each of the seeds last asked for fresh. */
export class StackPool {
  readonly #cwd: string
  readonly #projects = new Map<string, Project>()
  readonly #shared = new Map<string, TemporaryStack>()
  /** By mode and seed. */
  readonly #spares = new Spares<TemporaryStack>()
  /** Lets go of what outlasts each stack: the database's server, and the images. */
  readonly #releases: (() => Promise<void>)[] = [holdHost().release]
  /** Given back by their tests, and still to be ended. */
  readonly #used: TemporaryStack[] = []
  readonly #closing = new AbortController()
  /** Booted ahead for the next start, whatever its seed. */
  #supervisor: SupervisorProcess | undefined = spawnSupervisor()
  readonly #endings: Promise<PromiseSettledResult<void>[]>[] = []

  constructor(cwd: string) {
    this.#cwd = cwd
  }

  async lend({ mode = DEFAULT_MODE, seed: asked, fresh }: StackChoice): Promise<Loan> {
    try {
      const project = this.#projects.get(mode) ?? (await this.#open(mode))
      const seed = chooseSeed(project, asked)
      if (!fresh && seed === chooseSeed(project)) return { stack: await this.#sharedStack(project), release: () => {} }
      const stack = await this.#freshStack(project, seed?.name)
      return { stack, release: () => this.#used.push(stack) }
    } finally {
      // Only now, or ending them would slow down the start that a test is waiting for.
      for (const stack of this.#used.splice(0)) this.#end(stack)
    }
  }

  /** Resolves when every stack is gone. */
  async close(): Promise<void> {
    this.#closing.abort()
    this.#takeSupervisor()?.stdin.destroy()
    this.#keepSpares(0)
    for (const stack of [...this.#shared.values(), ...this.#used]) this.#end(stack)
    const failure = (await Promise.all(this.#endings)).flat().find((ending) => ending.status === 'rejected')
    for (const release of this.#releases) await release()
    if (failure) throw failure.reason
  }

  async #open(mode: string): Promise<Project> {
    const project = await openProject(findWorktree(this.#cwd), mode, silent)
    requireSomethingToRun(project)
    this.#releases.push(await shareImages(project, silent))
    this.#projects.set(mode, project)
    return project
  }

  async #sharedStack(project: Project): Promise<TemporaryStack> {
    const stack = this.#ifReady(this.#shared.get(project.mode)) ?? (await this.#start(project))
    this.#shared.set(project.mode, stack)
    return stack
  }

  /** Takes the seed's spare, if there is one, and starts the next. */
  async #freshStack(project: Project, seed: string | undefined): Promise<TemporaryStack> {
    const key = JSON.stringify([project.mode, seed])
    const stack = this.#ifReady(await this.#spares.take(key)) ?? (await this.#start(project, seed))
    if (this.#closing.signal.aborted) return stack
    void this.#spares.prepare(key, (signal) => this.#start(project, seed, signal)).then(() => this.#bootAhead())
    this.#keepSpares(MAX_SPARES)
    return stack
  }

  #start(project: Project, seed?: string, signal: AbortSignal = this.#closing.signal): Promise<TemporaryStack> {
    return TemporaryStack.start(project, { seed, signal, spawned: this.#takeSupervisor() }, silent)
  }

  /** A stack that an earlier test stopped, or whose service has died, is ended instead of being handed out. */
  #ifReady(stack: TemporaryStack | undefined): TemporaryStack | undefined {
    if (!stack || stack.view.state === 'ready') return stack
    this.#end(stack)
    return undefined
  }

  #bootAhead(): void {
    if (!this.#closing.signal.aborted) this.#supervisor ??= spawnSupervisor()
  }

  #takeSupervisor(): SupervisorProcess | undefined {
    const supervisor = this.#supervisor
    this.#supervisor = undefined
    return supervisor?.exitCode === null && supervisor.signalCode === null ? supervisor : undefined
  }

  #keepSpares(count: number): void {
    for (const spare of this.#spares.trim(count)) this.#end(spare)
  }

  #end(stack: TemporaryStack | Promise<TemporaryStack | undefined>): void {
    this.#endings.push(Promise.allSettled([Promise.resolve(stack).then((started) => started?.stop())]))
  }
}
