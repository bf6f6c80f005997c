import { rmSync } from 'node:fs'
import { factsOf } from '../errors/error.ts'
import { readRecord } from '../home/records.ts'
import { endProcesses, releaseOwner } from '../ownership/cleanup.ts'
import { startGuardian, type Guardian } from '../ownership/guardian.ts'
import { keepOwner } from '../ownership/keep.ts'
import { Scope } from '../ownership/scope.ts'
import { isInPlace, WATCH_INTERVAL } from '../worktree/whereabouts.ts'
import { Berth } from './port-lease.ts'
import { requestPath, type Commission, type Request } from './request.ts'
import { Crew } from './service-set.ts'
import { State } from './state.ts'

/** Runs one stack: takes requests in turn, and cleans up when told to or when its worktree goes. */
export class Supervisor {
  readonly #scope: Scope
  readonly #guardian: Guardian
  readonly #berth = new Berth()
  #running: { state: State; crew: Crew } | undefined
  #answering: Promise<void> = Promise.resolve()
  #stopping: Promise<void> | undefined

  constructor({ dir, owner }: Commission, onAbandoned: () => void) {
    this.#scope = new Scope(dir, owner)
    this.#guardian = startGuardian(dir, owner)
    const isAbandoned = keepOwner(dir, owner)
    setInterval(() => {
      const worktree = this.#running?.state.record.plan.project.worktree
      if (isAbandoned() || (worktree && !isInPlace(worktree))) onAbandoned()
    }, WATCH_INTERVAL)
  }

  wake(): void {
    const file = requestPath(this.#scope.dir)
    const request = readRecord<Request>(file)
    rmSync(file, { force: true })
    if (!request || this.#stopping) return
    // Clients take turns, so whoever asked for a start that is still under way has gone.
    const earlier = Promise.allSettled([this.#answering, this.#running?.crew.stop([])])
    this.#answering = earlier.then(() => (this.#stopping ? undefined : this.#answer(request)))
  }

  stop(): Promise<void> {
    return (this.#stopping ??= this.#cleanUp())
  }

  async #answer(request: Request): Promise<void> {
    const { state, crew } = (this.#running ??= this.#begin(request))
    state.open(request)
    try {
      await crew.stop(request.restart)
      if (!(await this.#berth.fits(request.plan, crew.idlePorts(request)))) {
        await crew.stop(crew.names())
        await this.#berth.take(request.plan, state)
      }
      await crew.start(request)
      state.close('done', request)
    } catch (error) {
      state.close(factsOf(error), request)
    }
  }

  #begin({ plan }: Request): { state: State; crew: Crew } {
    const state = new State(plan, this.#scope.owner.nonce)
    return { state, crew: new Crew(this.#scope, state) }
  }

  async #cleanUp(): Promise<void> {
    this.#running?.crew.disband()
    this.#running?.state.finish()
    // The block is let go before the owner record is, or a prompt successor would find it taken and move.
    await endProcesses(this.#scope.dir, this.#scope.owner, this.#scope.close())
    this.#berth.release()
    await releaseOwner(this.#scope.dir, this.#scope.owner)
    this.#guardian.dismiss()
  }
}
