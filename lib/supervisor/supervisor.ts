import { rmSync } from 'node:fs'
import { portKeys, withNeeds } from '../config/names.ts'
import { factsOf, HarnessError } from '../errors/error.ts'
import { readRecord } from '../home/records.ts'
import { endProcesses, releaseOwner } from '../ownership/cleanup.ts'
import { startGuardian, type Guardian } from '../ownership/guardian.ts'
import { livenessOf, type Holder } from '../ownership/holder.ts'
import { keepOwner } from '../ownership/keep.ts'
import { Scope } from '../ownership/scope.ts'
import { newQueue } from '../process/queue.ts'
import { system } from '../process/system/system.ts'
import { isInPlace, WATCH_INTERVAL } from '../worktree/whereabouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { DATA_JOB, type Draft, type Plan } from './plan.ts'
import { PortLease } from './port-lease.ts'
import { Publisher } from './publisher.ts'
import { requestPath, type Request, type Start, type Stop, type SupervisorOptions } from './request.ts'
import { ServiceSet } from './service-set.ts'
import { SocketWatch } from './socket-watch.ts'

/** Runs one stack: answers requests one at a time, and cleans up when told to or when its worktree goes. */
export class Supervisor {
  readonly #scope: Scope
  readonly #guardian: Guardian
  readonly #publisher: Publisher
  readonly #services: ServiceSet
  readonly #sockets: SocketWatch
  readonly #lease = new PortLease()
  readonly #inOrder = newQueue()
  #worktree: Worktree | undefined
  #plan: Plan | undefined
  #paused: { holder: Holder; services: string[] } | undefined
  #endsWith: Holder | undefined
  #stopping: Promise<void> | undefined

  constructor({ dir, owner }: SupervisorOptions, onAbandoned: () => void) {
    this.#scope = new Scope(dir, owner, system.checkpoint())
    this.#guardian = startGuardian(dir, owner)
    this.#publisher = new Publisher(dir, owner.nonce)
    this.#services = new ServiceSet(this.#scope, this.#publisher)
    this.#sockets = new SocketWatch(this.#scope, this.#publisher)
    const isAbandoned = keepOwner(dir, owner)
    setInterval(() => {
      const isOrphan = this.#endsWith && livenessOf(this.#endsWith) === 'dead'
      if (isAbandoned() || isOrphan || (this.#worktree && !isInPlace(this.#worktree))) onAbandoned()
      // A client's request may get there first.
      if (this.#paused && livenessOf(this.#paused.holder) === 'dead')
        void this.#inOrder(async () => this.#paused && !this.#stopping && this.#answer('', { kind: 'resume' }))
    }, WATCH_INTERVAL)
  }

  wake(): void {
    const file = requestPath(this.#scope.dir, this.#scope.owner.nonce)
    const request = readRecord<Request & { id: string }>(file)
    // It is also woken for a look at the sockets, while a request may be just about to arrive.
    if (!request || this.#stopping) return
    rmSync(file, { force: true })
    // Clients take turns, so whoever asked for a start that is still under way has gone. Ending it frees the queue.
    const ended = Promise.allSettled([this.#services.stop(this.#services.broken())])
    void this.#inOrder(() => ended.then(() => (this.#stopping ? undefined : this.#answer(request.id, request))))
  }

  /** `failure` is what this process threw, if that is why. */
  stop(failure?: unknown): Promise<void> {
    return (this.#stopping ??= this.#cleanUp(failure))
  }

  async #answer(id: string, request: Request): Promise<void> {
    this.#publisher.open(id)
    this.#endsWith = request.kind === 'stop' ? request.endsWith : undefined
    try {
      const resumed = this.#resume()
      // A request that has come since is not at fault if that fails.
      await (request.kind === 'resume' ? resumed : Promise.allSettled([resumed]))
      if (request.kind === 'claim') await this.#claim(request.draft, request.services)
      else if (request.kind === 'start') await this.#start(request)
      else if (request.kind === 'stop') await this.#stop(request)
      else if (request.kind === 'pause') await this.#pause(request.holder)
      else if (request.kind === 'data-failed')
        this.#publisher.services[DATA_JOB] = { state: 'failed', ending: 'could not be prepared by the last up' }
      this.#publisher.close('done', request.kind)
    } catch (error) {
      this.#publisher.close(factsOf(error))
    }
  }

  async #claim(draft: Draft, upcoming: string[]): Promise<void> {
    const { services, worktree } = draft.project
    this.#worktree = worktree
    const wanted = withNeeds(services, upcoming)
    await this.#services.stop(this.#services.broken(wanted))
    // Another program could have taken the port of a service that isn't running.
    const running = this.#services.names()
    const idle = wanted.filter((name) => !running.includes(name))
    if (await this.#lease.fits(draft, services.filter(({ name }) => idle.includes(name)).flatMap(portKeys))) return
    await this.#services.stop(running)
    // It was made for the ports that are about to be given up.
    this.#plan = undefined
    await this.#lease.take(draft, this.#publisher)
  }

  async #stop({ services = this.#services.names(), forget }: Stop): Promise<void> {
    await this.#services.stop(services)
    for (const name of forget ? services : []) delete this.#publisher.services[name]
  }

  /** Jobs that are done stay so, and failures stay on show. */
  async #pause(holder: Holder): Promise<void> {
    const isOver = (name: string): boolean => this.#publisher.services[name]?.state === 'done'
    const running = this.#services.names().filter((name) => !isOver(name))
    const broken = this.#services.broken()
    this.#paused = { holder, services: running.filter((name) => !broken.includes(name)) }
    await this.#services.stop(running)
  }

  async #resume(): Promise<void> {
    const services = this.#paused?.services
    this.#paused = undefined
    if (services?.length) await this.#start({ kind: 'start', services })
  }

  async #start(request: Start): Promise<void> {
    const { claim, services = Object.keys(this.#publisher.services), restart = [] } = request
    const next = nextPlan(this.#plan, request)
    await this.#services.stop(restart)
    if (next && claim) await this.#claim(next, services)
    const [plan, place] = [(this.#plan = next), this.#lease.place]
    if (!plan || !place)
      throw new HarnessError({
        code: 'not-running',
        message: 'This stack has no plan to start',
        hint: 'Run harness up',
      })
    await this.#sockets.during({ plan, place }, () => this.#services.start({ plan, place }, services, request))
  }

  async #cleanUp(failure: unknown): Promise<void> {
    const cause = failure === undefined ? undefined : `its supervisor failed: ${factsOf(failure).message}`
    this.#publisher.finish(cause)
    this.#services.close(cause)
    // The block is let go before the owner record is, or a prompt successor would find it taken and move.
    await endProcesses(this.#scope.dir, this.#scope.owner, this.#scope.close())
    this.#lease.release()
    await releaseOwner(this.#scope.dir, this.#scope.owner)
    this.#guardian.dismiss()
  }
}

function nextPlan(current: Plan | undefined, { plan, code, foreground }: Start): Plan | undefined {
  if (!plan) return current && { ...current, code: { ...current.code, ...code } }
  // A debugger's variables, such as `PYTHONBREAKPOINT`, must not come back with the supervised service.
  return foreground && current ? { ...plan, inherited: current.inherited } : plan
}
