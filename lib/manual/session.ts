import { chooseSeed } from '../config/choose.ts'
import type { Project } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import type { Scope } from '../ownership/scope.ts'
import { openProject } from '../setup/open-project.ts'
import { TemporaryStack } from '../stack/temporary.ts'
import { requireSomethingToRun } from '../stack/up.ts'
import { watchWorktree } from '../worktree/whereabouts.ts'
import { launchBrowser, type BrowserOptions, type SessionBrowser } from './browser.ts'
import { Evidence } from './evidence.ts'
import { Recording } from './recording.ts'
import { SessionStack } from './session-stack.ts'

/** How many replaced stacks a session keeps. Each has an idle supervisor and a block of ports. */
const KEPT_STACKS = 3

export interface SessionOptions {
  /** Owns the browser and the tester's commands. */
  scope: Scope
  seed?: string
  /** Leaves the last stack running. */
  keep: boolean
  /** Absent for a session without one. */
  browser?: BrowserOptions
  /** Aborted to end the session, by the caller or by the browser's closing. */
  ending: AbortController
}

/** One stack at a time, a browser context on it, and the evidence of both. */
export class Session {
  readonly options: SessionOptions
  readonly evidence: Evidence
  /** Whether one of the tester's programs has the terminal. */
  runsCommand = false
  readonly #browser: SessionBrowser | undefined
  /** Stopped, with their data. The latest is last. */
  readonly #replaced: SessionStack[] = []
  #underTest: SessionStack
  #recording: Recording | undefined
  #screenshots = 0
  #leaving: Promise<void> | undefined

  private constructor(options: SessionOptions, stack: TemporaryStack, browser: SessionBrowser | undefined) {
    this.options = options
    this.#browser = browser
    const { worktree } = stack.plan.project
    this.evidence = new Evidence(worktree.root)
    this.#underTest = this.#enter(stack, 1)
    // Once the worktree is deleted, the stack stops by itself and there is nowhere to save anything.
    watchWorktree(worktree, () => options.ending.abort())
  }

  /** Starts the browser before the stack, so that a missing browser is reported without the wait. */
  static async start(project: Project, options: SessionOptions, progress: Progress): Promise<Session> {
    requireSomethingToRun(project)
    chooseSeed(project, options.seed)
    if (options.browser) progress.waiting('the browser')
    const browser = options.browser && (await launchBrowser(options.scope, project.worktree.root, options.browser))
    const { seed, keep, ending } = options
    const stack = await TemporaryStack.start(project, { seed, keep, signal: ending.signal }, progress)
    try {
      return new Session(options, stack, browser)
    } catch (error) {
      await stack.stop()
      throw error
    }
  }

  get underTest(): SessionStack {
    return this.#underTest
  }

  get project(): Project {
    return this.#underTest.stack.plan.project
  }

  /** Replaces the stack and ends its browser context. The old ones stay if the new stack doesn't start. */
  async reset(seed: string | undefined, progress: Progress): Promise<void> {
    const { keep, ending } = this.options
    const project = await openProject(this.project.worktree, this.project.mode, progress)
    const options = { seed: seed ?? this.#underTest.stack.view.seed ?? undefined, keep, signal: ending.signal }
    await this.#switchTo(await TemporaryStack.start(project, options, progress), progress)
  }

  /** Brings back the stack with this number, by default the one that was replaced last. */
  async undo(number: string | undefined, progress: Progress): Promise<void> {
    const earlier = this.#replaced.findLast((one) => number === undefined || String(one.number) === number)
    if (!earlier) {
      const numbers = this.#replaced.map((one) => one.number).join(', ')
      const hint = numbers ? `It has kept these: ${numbers}` : 'No reset has replaced one yet'
      throw new HarnessError({ code: 'usage', message: 'This session has no such stack to bring back', hint })
    }
    await earlier.stack.resume(progress)
    this.#replaced.splice(this.#replaced.indexOf(earlier), 1)
    await this.#switchTo(earlier.stack, progress)
    this.#underTest.seconds = earlier.seconds
  }

  async restart(services: string[], progress: Progress): Promise<void> {
    await this.#underTest.stack.restart(services.length > 0 ? services : undefined, progress)
    this.#underTest.copyLogs()
  }

  get hasBrowser(): boolean {
    return this.#browser !== undefined
  }

  /** Shows a path, or else the seed's entry. */
  async open(path?: string): Promise<void> {
    const recording = await this.#record()
    const url = path === undefined ? this.#underTest.entry() : this.#underTest.address('open', path)
    if (url) return recording.open(url)
    const hint = 'Give the one that serves the pages a port'
    throw new HarnessError({ code: 'config', message: 'No service has an address for a browser', hint })
  }

  /** Returns the path of the picture. */
  async screenshot(label: string): Promise<string> {
    const recording = await this.#record()
    const words = label.match(/[\p{L}\p{N}]+/gu) ?? []
    const name = [String(++this.#screenshots).padStart(3, '0'), ...words].join('-').slice(0, 60)
    const path = this.evidence.path(`screenshots/${name}.png`)
    await recording.screenshot(path)
    return path
  }

  /** Saves the evidence, and ends the browser and, unless it is kept, the stack. */
  async close(): Promise<void> {
    await Promise.allSettled([this.#leaving])
    try {
      await this.#leave(this.#underTest, this.options.keep)
    } finally {
      await Promise.all(this.#replaced.map(({ stack }) => stack.stop()))
    }
    await this.#browser?.browser.close()
  }

  async #switchTo(stack: TemporaryStack, progress: Progress): Promise<void> {
    const old = this.#underTest
    this.#underTest = this.#enter(stack, old.number + 1)
    await (this.#leaving = this.#setAside(old, progress))
    this.options.ending.signal.throwIfAborted()
  }

  /** Keeps its data for an undo. Of the earlier ones, that which was under test for the shortest time makes room. */
  async #setAside(old: SessionStack, progress: Progress): Promise<void> {
    const [briefest] = this.#replaced.toSorted((a, b) => a.seconds - b.seconds)
    this.#replaced.push(old)
    await this.#leave(old, true)
    await old.stack.suspend()
    if (!briefest || this.#replaced.length <= KEPT_STACKS) return
    this.#replaced.splice(this.#replaced.indexOf(briefest), 1)
    await briefest.stack.stop()
    progress.notice(`To make room, the data of stack ${briefest.number} has been deleted`)
  }

  #enter(stack: TemporaryStack, number: number): SessionStack {
    const { seed, mode, browserUrl } = stack.view
    this.evidence.note('session.jsonl', { stack: number, seed, mode, url: browserUrl })
    return new SessionStack(stack, this.evidence, number)
  }

  async #leave(underTest: SessionStack, keep: boolean): Promise<void> {
    const recording = this.#recording
    this.#recording = undefined
    try {
      await recording?.finish()
    } finally {
      await underTest.finish(keep)
    }
  }

  async #record(): Promise<Recording> {
    if (!this.#browser) {
      const hint = 'For one, run harness manual without --no-browser'
      throw new HarnessError({ code: 'usage', message: 'This session has no browser', hint })
    }
    this.#recording ??= await Recording.start(this.#browser, this.evidence, this.#underTest.number)
    this.#recording.onClosed = () => this.options.ending.abort()
    return this.#recording
  }
}
