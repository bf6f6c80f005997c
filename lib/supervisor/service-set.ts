import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { portKeys, withNeeds } from '../config/names.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import type { Variables } from '../process/shell.ts'
import { Fleet } from '../services/compose/starter.ts'
import { launchOf } from '../services/kinds.ts'
import { Spawner } from '../services/running.ts'
import type { AnyService } from '../services/service.ts'
import { Supervised } from '../services/supervised.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import { servicesOf, type Plan } from './plan.ts'
import type { Request } from './request.ts'
import { ownVariables, serviceEnvironment } from '../env/variables.ts'
import type { State } from './state.ts'

/** A shorter password, such as `postgres`, would mask ordinary words. In a URL it is hidden when it is printed. */
const MIN_SECRET = 12

/** The stack's services: starts them as their needs allow, and replaces those that died or changed. */
export class Crew {
  readonly #scope: Scope
  readonly #state: State
  readonly #spawner: Spawner
  readonly #members = new Map<string, { supervised: Supervised; fingerprint: string }>()
  readonly #fleet = new Fleet()
  #disbanded = false

  constructor(scope: Scope, state: State) {
    this.#scope = scope
    this.#state = state
    this.#spawner = new Spawner(scope)
  }

  names(): string[] {
    return [...this.#members.keys()]
  }

  /** The ports of the services that are about to start, which another program could have taken. */
  idlePorts({ plan: { project }, upcoming = [] }: Request): number[] {
    const names = withNeeds(project.services, upcoming)
    const idle = project.services.filter(({ name }) => names.includes(name) && !this.#members.has(name))
    return idle.flatMap(portKeys).flatMap((key) => this.#state.record.ports.numbers[key] ?? [])
  }

  /** Ends the named services, and whatever is left of those that have failed or never became ready. */
  async stop(names: string[]): Promise<void> {
    const failed = this.names().filter((name) => /failed|starting/.test(this.#state.record.services[name]?.state ?? ''))
    const groups = [...new Set([...names, ...failed])].flatMap((name) => {
      const released = this.#members.get(name)?.supervised.release() ?? []
      this.#members.delete(name)
      return released
    })
    if (groups.length > 0) await this.#scope.endForRestart(groups)
  }

  /** Lets go of every service, for the cleanup to end. */
  disband(): void {
    this.#disbanded = true
    for (const { supervised } of this.#members.values()) supervised.release()
  }

  async start({ plan, inherited, start, partial }: Request): Promise<void> {
    const { record } = this.#state
    const services = servicesOf(plan)
    const names = withNeeds(services, start)
    const wanted = services.filter(({ name }) => names.includes(name))
    const prints = new Map(wanted.map((service) => [service.name, this.#fingerprint(service, plan, inherited)]))
    const removed = partial ? [] : Object.keys(record.services).filter((name) => !services.some((s) => s.name === name))
    await this.stop([...removed, ...names.filter((name) => this.#members.get(name)?.fingerprint !== prints.get(name))])
    for (const name of removed) delete record.services[name]

    record.plan = plan
    this.#mask(plan.secret, plan.databaseVariables.PGPASSWORD)
    const absent = wanted.filter(({ name }) => !this.#members.has(name))
    const starts = new Map<string, Promise<void>>()
    for (const service of absent) {
      record.services[service.name] = { state: 'waiting' }
      const started = Promise.resolve().then(async () => {
        await Promise.all(service.needs.flatMap((need) => starts.get(need) ?? []))
        if (!this.#disbanded) await this.#enlist(service, inherited, prints.get(service.name) ?? '').start()
      })
      starts.set(service.name, started)
    }
    await Promise.all(starts.values())
  }

  #enlist(service: AnyService, inherited: Variables, fingerprint: string): Supervised {
    const state = this.#state
    const { record } = state
    const supervised = new Supervised(service, {
      scope: this.#scope,
      spawner: this.#spawner,
      ports: record.ports.numbers,
      seed: record.plan.seed,
      launch: () => this.#launch(service, inherited),
      notice: (message) => state.notice(message),
      onToken: (token) => this.#keepToken(token),
      report(status) {
        record.services[service.name] = status
        state.changed()
      },
    })
    this.#members.set(service.name, { supervised, fingerprint })
    return supervised
  }

  async #launch(service: AnyService, inherited: Variables): Promise<Launch> {
    if (service.kind === 'internal') return service.launch
    const { record } = this.#state
    const { project, internal, compose } = record.plan
    const env = serviceEnvironment(record, inherited, service)
    const launch = launchOf(service, { project, ports: record.ports.numbers, env, compose })
    if (service.kind === 'compose' && compose) {
      await this.#fleet.start(service, compose, { ...env, ...this.#scope.markFor('compose+up') })
    }
    return { ...launch, needs: [...(launch.needs ?? []), ...internal.map(({ name }) => name)] }
  }

  /** All that the config says about a service. Addresses and the token vary between starts, so they are left out. */
  #fingerprint(service: AnyService, plan: Plan, inherited: Variables): string {
    if (service.kind === 'internal') return JSON.stringify(service)
    const token = plan.project.services.some(({ ready }) => ready.kind === 'event') ? 'token' : undefined
    const facts = { ...this.#state.record, plan, services: {}, token }
    const variables = ownVariables(serviceEnvironment(facts, inherited, service))
    // A container gets only the variables that its definition holds.
    const given = service.kind === 'compose' ? plan.compose?.containers[service.compose]?.digest : variables
    return JSON.stringify([service, plan.project.worktree.root, given])
  }

  #keepToken(token: string): void {
    const { record } = this.#state
    record.token = token
    this.#spawner.secrets.add(JSON.stringify(token).slice(1, -1)).add(token)
    const { credentialDir } = runtimeDirs(record.plan.dir, record.plan.project.mode)
    writeFileSync(join(credentialDir, 'token'), token, { mode: 0o600 })
  }

  #mask(...values: (string | null | undefined)[]): void {
    for (const value of values) if (value && value.length >= MIN_SECRET) this.#spawner.secrets.add(value)
  }
}
