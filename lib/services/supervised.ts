import { setTimeout } from 'node:timers/promises'
import type { Seed } from '../config/project.ts'
import { factsOf, HarnessError } from '../errors/error.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import { system } from '../process/system/system.ts'
import { until } from '../process/until.ts'
import { serviceFailure } from './failure.ts'
import { CRASH_LINES, isNewTry } from './health/crash.ts'
import { checkGroup } from './ready/command.ts'
import type { Listening } from './ready/listener.ts'
import { CRASHED, isReadyByPort, readinessOf } from './ready/readiness.ts'
import { DEFAULT_READY_TIMEOUT } from './ready/wait.ts'
import { CLEAN_EXIT, lastMemberEnded, type Running, type Spawner } from './running.ts'
import type { AnyService, Check, ServiceStatus } from './service.ts'

/** What a service needs of its stack. */
export interface Surroundings {
  scope: Scope
  spawner: Spawner
  ports: Record<string, number>
  seed?: Seed
  /** Asked at every start, since addresses and the token become known as the stack comes up. */
  launch(): Promise<Launch>
  report(status: ServiceStatus): void
  onToken: (token: string) => void
  notice: (message: string) => void
}

/** One start of a service's command. */
interface Run extends Running {
  launch: Launch
  /** Resolves with its ending. */
  death: Promise<string>
  /** By `process.uptime()`. */
  startedAt: number
}

/** Seconds between looks at the output of a watcher whose app has crashed. */
const FIX_INTERVAL = 0.5
/** Seconds: the first and longest pause before a restart. A run that outlasts the longest resets the pause. */
const BACKOFF = { first: 0.25, longest: 30 }

/** One service, from its first start through its restarts until it is released. */
export class Supervised {
  readonly #service: AnyService
  readonly #around: Surroundings
  readonly #life = new AbortController()
  #restarts = 0
  #pause = 0
  #startedAt: number | undefined
  /** Whether it is down and comes back by itself, through `restart` or its own watcher. */
  isRecovering = false
  /** How it died after it was ready, until it is ready again. */
  crash: HarnessError | undefined
  /** How its latest run's leader ends, released or not. */
  ending: Promise<string> | undefined

  constructor(service: AnyService, around: Surroundings) {
    this.#service = service
    this.#around = around
  }

  /** Resolves when the service is ready, and goes on watching it. */
  async start(): Promise<void> {
    const { name, ready } = this.#service
    let run: Run | undefined
    this.#startedAt = Date.now()
    try {
      this.#report({ state: 'starting' })
      const launch = await this.#around.launch()
      this.#life.signal.throwIfAborted()
      const running = this.#around.spawner.start(name, launch)
      this.ending = running.ending
      this.#report({ state: 'starting', pid: running.pid }, `started (pid ${running.pid})`)
      run = { ...running, launch, death: this.#death(running), startedAt: process.uptime() }
      await this.#follow(run)
    } catch (error) {
      const facts = factsOf(error)
      const hasWatcher = this.#fail(error) === CRASHED && isReadyByPort(ready)
      // Under `restart: on-failure`, `#recover` is about to end this run and start another.
      if (run && hasWatcher && !this.#restarts) void this.#awaitFix(run).catch((fault) => this.#unlessReleased(fault))
      const detail = run?.output.tail() ?? facts.detail
      const hints = (this.#service.kind === 'internal' && this.#service.hints) || []
      const hint = hints.find(([sign]) => detail?.some((line) => line.includes(sign)))?.[1] ?? facts.hint
      throw new HarnessError({ ...facts, detail, hint })
    }
  }

  /** Leaves the service to a terminal for as long as `isHeld`, then ends what is left of it there and starts it. */
  async lend(isHeld: () => boolean, version: string | undefined): Promise<void> {
    const { signal } = this.#life
    this.#startedAt = Date.now()
    const address = isReadyByPort(this.#service.ready) ? '127.0.0.1' : undefined
    this.#report(
      { state: 'ready', foreground: true, version, address, check: { readyAt: Date.now(), timeout: 0 } },
      'moved to a terminal',
    )
    try {
      await until(() => !isHeld(), { signal })
      this.isRecovering = true
      this.#report({ state: 'starting' }, 'came back from the terminal')
      await this.#around.scope.endForRestart([this.#service.name])
      await this.start()
    } catch (error) {
      this.isRecovering = false
      if (!(error instanceof HarnessError)) this.#unlessReleased(error)
    }
  }

  /** Stops watching, so that the end of its processes is no failure. Returns the groups to end. */
  release(): string[] {
    this.#report({ state: 'stopped' }, 'stopping')
    this.#life.abort()
    return [this.#service.name, checkGroup(this.#service.name)]
  }

  /** Resolves once the run is ready, and sees to its death from then on. */
  async #follow(run: Run): Promise<void> {
    const listening = await this.#readiness(run)
    if (this.#service.ready.kind === 'exit') return this.#report({ state: 'done' }, 'finished')
    this.#report(
      { state: 'ready', pid: run.pid, address: listening?.address, check: this.#checkOf(listening) },
      'ready',
    )
    this.crash = undefined
    void run.death.then((ending) => this.#recover(ending, run)).catch((error) => this.#unlessReleased(error))
  }

  /** Reports a failed start, and returns its ending. */
  #fail(error: unknown): string {
    const ending = factsOf(error).message.replace(`${this.#service.name} `, '')
    this.#report({ state: 'failed', ending }, ending)
    return ending
  }

  /** A watcher that has outlived a crash at boot tries again after an edit, which shows in its output. */
  async #awaitFix(run: Run): Promise<void> {
    const lastTry = (): number => run.output.lastLines(CRASH_LINES).findLast(isNewTry)?.number ?? -1
    this.isRecovering = true
    for (let ending: string | void = CRASHED; ending === CRASHED;) {
      const failedTry = lastTry()
      while (lastTry() <= failedTry) await setTimeout(FIX_INTERVAL * 1000, undefined, { signal: this.#life.signal })
      this.#report({ state: 'starting', pid: run.pid })
      ending = await this.#follow(run).catch((error) => this.#fail(error))
    }
    this.isRecovering = false
  }

  async #readiness({ launch, output, pid = 0, death }: Run): Promise<Listening | undefined> {
    const service = this.#service
    const { name, ready } = service
    const { scope, ports, seed, onToken, notice } = this.#around
    const waiting = new AbortController()
    const signal = AbortSignal.any([waiting.signal, this.#life.signal])
    const port = ready.kind === 'started' || ready.kind === 'exit' ? undefined : ports[name]
    const scheme = service.kind === 'internal' ? '' : service.scheme
    const published = service.kind === 'compose'
    const subject = { name, scope, launch, leader: pid, port, published, scheme, output, seed, onToken, signal }
    const died = death.then((ending) => {
      if (this.#isDone(ending)) return undefined
      throw serviceFailure(name, `${ending}${ready.kind === 'exit' ? '' : ' before it was ready'}`)
    })
    try {
      return await Promise.race([died, readinessOf(service, subject, { assigned: Object.values(ports), notice })])
    } finally {
      waiting.abort()
      // A backend that reloads itself prints a new token.
      if (ready.kind !== 'event') output.watcher = undefined
    }
  }

  #checkOf(listening: Listening | undefined): Check {
    const { ready, readyTimeout: timeout = DEFAULT_READY_TIMEOUT } = this.#service
    const listener = listening?.pid ? system.identify(listening.pid) : undefined
    return {
      readyAt: Date.now(),
      timeout,
      listener,
      responds: listening?.responds,
      http: ready.kind === 'http' ? ready.path : undefined,
    }
  }

  /** A container without a port may turn out to be a job, as one that makes a bucket does. */
  #isDone(ending: string): boolean {
    const { kind, ready } = this.#service
    return ending === CLEAN_EXIT && (ready.kind === 'exit' || (kind === 'compose' && ready.kind === 'started'))
  }

  /** A leader that exits 0 and leaves processes has put a daemon in the background, which is then the service. */
  async #death({ ending }: Running): Promise<string> {
    const { name, ready } = this.#service
    const how = await ending
    if (how !== CLEAN_EXIT || ready.kind === 'exit' || this.#life.signal.aborted) return how
    const [daemon] = await this.#around.scope.members(name)
    if (!daemon) return how
    this.#around.spawner.log(name).write('event', `went on in the background (pid ${Math.abs(daemon.pid)})`)
    await lastMemberEnded(this.#around.scope, name, this.#life.signal)
    return 'ended in the background'
  }

  async #recover(ending: string, { output, startedAt }: Run): Promise<void> {
    const { name, restart } = this.#service
    const { signal } = this.#life
    signal.throwIfAborted()
    if (this.#isDone(ending)) return this.#report({ state: 'done' }, 'finished')
    this.#report({ state: 'failed', ending }, ending)
    if (ending !== CLEAN_EXIT) this.crash = serviceFailure(name, `${ending} just after it was ready`, output.tail())
    this.isRecovering = restart !== 'never' && ending !== CLEAN_EXIT
    if (process.uptime() - startedAt > BACKOFF.longest) this.#pause = 0
    for (let recovered = false; !recovered;) {
      await this.#around.scope.endForRestart([name, checkGroup(name)])
      if (!this.isRecovering) return
      this.#pause = Math.min(BACKOFF.longest, this.#pause * 2 || BACKOFF.first)
      this.#around.spawner.log(name).write('event', `restarting in ${this.#pause}s`)
      await setTimeout(this.#pause * 1000, undefined, { signal })
      this.#restarts++
      // A failed start has been logged and reported.
      recovered = await this.start().then(
        () => true,
        () => signal.aborted,
      )
    }
  }

  #report(status: ServiceStatus, event?: string): void {
    if (this.#life.signal.aborted) return
    if (event) this.#around.spawner.log(this.#service.name).write('event', event)
    this.#around.report({ ...status, startedAt: this.#startedAt, restarts: this.#restarts || undefined })
  }

  #unlessReleased(error: unknown): void {
    if (!this.#life.signal.aborted) this.#around.spawner.log(this.#service.name).write('event', factsOf(error).message)
  }
}
