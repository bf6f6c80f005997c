import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { withNeeds } from '../config/names.ts'
import { serviceEnvironment } from '../env/variables.ts'
import { HarnessError } from '../errors/error.ts'
import { MIN_SECRET, passwordsIn } from '../errors/secrets.ts'
import { readRecord } from '../home/records.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import { livenessOf } from '../ownership/holder.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import { ComposeStarter } from '../services/compose/starter.ts'
import { launchOf } from '../services/kinds.ts'
import { Spawner } from '../services/running.ts'
import type { AnyService } from '../services/service.ts'
import { Supervised } from '../services/supervised.ts'
import { buildsOf, fingerprintOf } from './fingerprint.ts'
import { DATA_JOB, needsOf, type Plan } from './plan.ts'
import type { Place, Publisher } from './publisher.ts'
import type { JobReport, Start } from './request.ts'

/** A plan, and the ports and host that it runs at. */
export interface PlacedPlan {
  plan: Plan
  place: Place
}

interface Member {
  supervised: Supervised
  fingerprint: string
  /** The round that started it. */
  round: number
  /** Whether the client that runs it in a terminal still lives. */
  isLent?: () => boolean
}

/** The stack's services: starts them as their needs allow, and replaces those that died or changed. */
export class ServiceSet {
  readonly #scope: Scope
  readonly #publisher: Publisher
  readonly #spawner: Spawner
  readonly #members = new Map<string, Member>()
  readonly #containers = new ComposeStarter()
  /** Counts the calls of `start`. One that has failed may have services still to start, and drops them at the next. */
  #round = 0

  constructor(scope: Scope, publisher: Publisher) {
    this.#scope = scope
    this.#publisher = publisher
    this.#spawner = new Spawner(scope)
  }

  /** The services that have been started and not stopped since. */
  names(): string[] {
    return [...this.#members.keys()]
  }

  /** The services that have failed or are not ready yet. Those that restart by themselves count only if `wanted`. */
  broken(wanted: string[] = []): string[] {
    return [...this.#members].flatMap(([name, { supervised }]) => {
      const isDown = /failed|starting/.test(this.#publisher.services[name]?.state ?? '')
      return isDown && (!supervised.isRecovering || wanted.includes(name)) ? name : []
    })
  }

  async stop(names: string[]): Promise<void> {
    const { services } = this.#publisher
    const groups = [...new Set(names)].flatMap((name) => {
      const status = services[name]
      const released = this.#members.get(name)?.supervised.release() ?? []
      this.#members.delete(name)
      // A failure stays on show until that service is started again.
      if (status?.state === 'failed') services[name] = status
      return released
    })
    if (groups.length === 0) return
    await this.#scope.endForRestart(groups)
    this.#publisher.sockets = this.#publisher.sockets.filter(({ service }) => !names.includes(service))
  }

  /** Lets go of every service, for the cleanup to end. `cause` is for their logs. */
  close(cause?: string): void {
    this.#round++
    if (cause)
      for (const name of this.names()) this.#spawner.log(name).write('event', `the stack stops, since ${cause}`)
    for (const { supervised } of this.#members.values()) supervised.release()
  }

  /** Has the named services ready, with the store and all that they need. Those that the plan lacks are ended. */
  async start(placed: PlacedPlan, asked: string[], request: Start): Promise<void> {
    const { plan } = placed
    const round = ++this.#round
    const statuses = this.#publisher.services
    const all = [...plan.internal, ...plan.project.services]
    // A saved file is no reason to try a failed migration again, which may repeat its first half.
    const isInPlay = (name: string): boolean =>
      name !== DATA_JOB || request.plan !== undefined || statuses[name]?.state !== 'failed'
    const names = withNeeds(all, [...plan.internal.map(({ name }) => name), ...asked]).filter(isInPlay)
    const removed = Object.keys(statuses).filter((name) => isInPlay(name) && !all.some((it) => it.name === name))
    await this.stop([...removed, ...this.broken(names)])
    for (const name of removed) delete statuses[name]
    // A plan has no job only when its data matches the branch.
    if (!plan.internal.some(({ report }) => report)) this.#publisher.differences = undefined

    this.#publisher.adopt(plan, placed.place)
    this.#spawner.secrets.add([plan.secret, ...passwordsIn(plan.storeVariables)], MIN_SECRET)
    const starts = new Map<string, Promise<void>>()
    for (const [service, fingerprint] of this.#due(
      all.filter(({ name }) => names.includes(name)),
      placed,
    )) {
      const { name } = service
      if (!this.#members.has(name)) statuses[name] = { state: 'waiting' }
      // It goes on only after this loop, when the starts that it waits for are all in the map.
      const started = Promise.resolve().then(async () => {
        await Promise.all(needsOf(plan, service).flatMap((need) => starts.get(need) ?? []))
        // One that has changed runs until its successor can start, and so stays if one of its needs fails.
        if (round === this.#round) await this.stop([name])
        if (round === this.#round) await this.#startOne(service, placed, fingerprint, request.foreground)
      })
      starts.set(name, started)
    }
    await Promise.all(starts.values())
    // One may have died while a slower one was starting.
    const [crash] = [...starts.keys()].flatMap((name) => this.#members.get(name)?.supervised.crash ?? [])
    if (crash) throw crash
  }

  /** Those that don't run, have changed, or are older than a job whose output they may run, with their fingerprints. */
  #due(services: AnyService[], { plan, place }: PlacedPlan): [AnyService, string][] {
    const inputs = this.#publisher.inputsFor(plan, place)
    const wanted = services.map((service): [AnyService, string] => [service, fingerprintOf(service, plan, inputs)])
    const unchanged = wanted.filter(([{ name }, fingerprint]) => this.#members.get(name)?.fingerprint === fingerprint)
    const rounds = new Map(unchanged.map(([{ name }]) => [name, this.#members.get(name)?.round]))
    const roundOf = (name: string): number => rounds.get(name) ?? this.#round
    return wanted.filter(([service]) => {
      const { name } = service
      if (this.#publisher.services[name]?.foreground) return !this.#members.get(name)?.isLent?.()
      return !rounds.has(name) || buildsOf(service, plan).some((job) => roundOf(job) > roundOf(name))
    })
  }

  async #startOne(
    service: AnyService,
    placed: PlacedPlan,
    fingerprint: string,
    foreground: Start['foreground'],
  ): Promise<void> {
    const publisher = this.#publisher
    const supervised = new Supervised(service, {
      scope: this.#scope,
      spawner: this.#spawner,
      ports: placed.place.ports.numbers,
      seed: placed.plan.seed,
      launch: () => this.#launch(service, placed),
      notice: (message) => publisher.notice(message),
      onToken: (token) => this.#keepToken(token, placed.plan),
      report(status) {
        publisher.services[service.name] = status
        publisher.changed()
      },
    })
    const isLent = foreground?.service === service.name ? () => livenessOf(foreground.holder) !== 'dead' : undefined
    this.#members.set(service.name, { supervised, fingerprint, round: this.#round, isLent })
    if (isLent) return void supervised.lend(isLent, placed.plan.code?.[service.name]?.version)
    // A job's own account of its failure replaces `exited with code 1`.
    await supervised.start().finally(() => service.kind === 'internal' && service.report && this.#hear(service.report))
  }

  #hear(file: string): void {
    const { notices = [], error, differences } = readRecord<JobReport>(file) ?? {}
    for (const message of notices) this.#publisher.notice(message)
    if (error) throw new HarnessError(error)
    this.#publisher.differences = differences
  }

  async #launch(service: AnyService, { plan, place }: PlacedPlan): Promise<Launch> {
    if (service.kind === 'internal') return service.launch
    const { project, internal, compose, inherited } = plan
    const own = serviceEnvironment(this.#publisher.inputsFor(plan, place), inherited, service)
    // Its containers stay in the engine that it started with, whatever Docker's context has become.
    const context = service.kind === 'compose' && this.#scope.owner.engine?.DOCKER_CONTEXT
    const env = context ? { DOCKER_CONTEXT: context, ...own } : own
    const launch = launchOf(service, { project, ports: place.ports.numbers, env, compose })
    if (service.kind === 'compose' && compose) {
      await this.#containers.start(service, compose, { ...env, ...this.#scope.markFor('compose+up') })
    }
    return { ...launch, needs: [...(launch.needs ?? []), ...internal.map(({ name }) => name)] }
  }

  #keepToken(token: string, { dir, project }: Plan): void {
    this.#publisher.token = token
    this.#publisher.changed()
    this.#spawner.secrets.add([token])
    writeFileSync(join(runtimeDirs(dir, project.mode).credentialDir, 'token'), token, { mode: 0o600 })
  }
}
