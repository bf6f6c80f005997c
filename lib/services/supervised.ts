import { setTimeout } from 'node:timers/promises'
import type { Seed } from '../config/project.ts'
import { factsOf, HarnessError } from '../errors/error.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import { acceptingAddress } from '../ports/probe.ts'
import { checkGroup } from './ready/command.ts'
import { ownAddress } from './ready/listener.ts'
import type { Subject } from './ready/probe.ts'
import type { Output } from './output.ts'
import { StrayWatch } from './ready/stray.ts'
import { DEFAULT_READY_TIMEOUT, waitUntilReady } from './ready/wait.ts'
import { CLEAN_EXIT, lastMemberEnded, type Running, type Spawner } from './running.ts'
import type { AnyService, ServiceStatus } from './service.ts'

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

/** Seconds: the first and longest pause before a restart. A run that outlasts the longest resets the pause. */
const BACKOFF = { first: 0.25, longest: 30 }

/** One service, from its first start through its restarts until it is released. */
export class Supervised {
  readonly #service: AnyService
  readonly #around: Surroundings
  readonly #life = new AbortController()
  #restarts = 0
  #pause = 0
  /** Whether it has died since it was first ready, and is started again by itself. */
  isRecovering = false
  /** How it died after it was ready, until it is ready again. */
  crash: HarnessError | undefined

  constructor(service: AnyService, around: Surroundings) {
    this.#service = service
    this.#around = around
  }

  /** Resolves when the service is ready, and goes on watching it. */
  async start(): Promise<void> {
    const { name, ready } = this.#service
    const { spawner } = this.#around
    const startedAt = process.uptime()
    let running: Running | undefined
    try {
      this.#report({ state: 'starting' })
      const launch = await this.#around.launch()
      this.#life.signal.throwIfAborted()
      running = spawner.start(name, launch)
      this.#report({ state: 'starting', pid: running.pid }, `started (pid ${running.pid})`)
      const death = this.#death(running)
      const address = await this.#readiness(launch, running, death)
      if (ready.kind === 'exit') return this.#report({ state: 'done' }, 'finished')
      this.#report({ state: 'ready', pid: running.pid, address }, 'ready')
      this.crash = undefined
      const { output } = running
      void death
        .then((ending) => this.#recover(ending, output, startedAt))
        .catch((error) => this.#unlessReleased(error))
    } catch (error) {
      const facts = factsOf(error)
      const ending = facts.message.replace(`${name} `, '')
      this.#report({ state: 'failed', ending }, ending)
      const detail = running?.output.tail() ?? facts.detail
      const hints = (this.#service.kind === 'internal' && this.#service.hints) || []
      const hint = hints.find(([sign]) => detail?.some((line) => line.includes(sign)))?.[1] ?? facts.hint
      throw new HarnessError({ ...facts, detail, hint })
    }
  }

  /** Stops watching, so that the end of its processes is no failure. Returns the groups to end. */
  release(): string[] {
    this.#report({ state: 'stopped' }, 'stopping')
    this.#life.abort()
    return [this.#service.name, checkGroup(this.#service.name)]
  }

  async #readiness(
    launch: Launch,
    { output, pid = 0 }: Running,
    death: Promise<string>,
  ): Promise<ServiceStatus['address']> {
    const service = this.#service
    const { name, ready, readyTimeout } = service
    const { scope, ports, seed, onToken, notice } = this.#around
    const waiting = new AbortController()
    const signal = AbortSignal.any([waiting.signal, this.#life.signal])
    const port = ready.kind === 'started' || ready.kind === 'exit' ? undefined : ports[name]
    const scheme = service.kind === 'internal' ? '' : service.scheme
    const published = service.kind === 'compose'
    const subject: Subject = { name, scope, launch, port, published, scheme, output, seed, onToken, signal }
    const stray = new StrayWatch(subject, {
      assigned: Object.values(ports),
      patient: readyTimeout !== undefined,
      notice,
    })
    const died = death.then((ending) => {
      if (ready.kind === 'exit' && ending === CLEAN_EXIT) return
      throw failure(name, `${ending}${ready.kind === 'exit' ? '' : ' before it was ready'}`)
    })
    let address: ServiceStatus['address']
    const confirm = async (): Promise<boolean> => {
      if (port === undefined) return true
      address = await (published ? acceptingAddress(port) : ownAddress(subject, port, pid))
      // A service that is ready by its log, say, may listen later or not at all.
      return address !== undefined || (ready.kind !== 'port' && ready.kind !== 'http')
    }
    try {
      const checks = { confirm, meanwhile: () => stray.meanwhile() }
      await Promise.race([died, waitUntilReady(ready, subject, readyTimeout ?? DEFAULT_READY_TIMEOUT, checks)])
    } finally {
      waiting.abort()
      // A backend that reloads itself prints a new token.
      if (ready.kind !== 'event') output.watcher = undefined
    }
    if (!address) await stray.look()
    return address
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

  async #recover(ending: string, output: Output, startedAt: number): Promise<void> {
    const { name, restart } = this.#service
    const { signal } = this.#life
    signal.throwIfAborted()
    this.#report({ state: 'failed', ending }, ending)
    if (ending !== CLEAN_EXIT) this.crash = failure(name, `${ending} just after it was ready`, output.tail())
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
    this.#around.report({ ...status, restarts: this.#restarts || undefined })
  }

  #unlessReleased(error: unknown): void {
    if (!this.#life.signal.aborted) this.#around.spawner.log(this.#service.name).write('event', factsOf(error).message)
  }
}

function failure(name: string, what: string, detail?: string[]): HarnessError {
  const hint = `To see the whole log, run harness logs ${name}`
  return new HarnessError({ code: 'service-failed', message: `${name} ${what}`, detail, hint })
}
