import { statSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import type { Service } from '../config/project.ts'
import { serviceEnvironment } from '../env/variables.ts'
import { Connections } from '../isolation/connections.ts'
import { requireIsolated, type SocketFinding } from '../isolation/finding.ts'
import type { Client } from '../isolation/judge.ts'
import { fixedListener, isOutside } from '../isolation/listeners.ts'
import { Sampler, type OwnSocket } from '../isolation/sampler.ts'
import type { Scope } from '../ownership/scope.ts'
import { presenceOf } from '../process/system/presence.ts'
import { system } from '../process/system/system.ts'
import { logPath } from '../services/log-file.ts'
import { answerLookRequests } from './look-request.ts'
import type { Publisher } from './publisher.ts'
import { WAKE } from './request.ts'
import type { PlacedPlan } from './service-set.ts'

/** Watches what a stack's services listen on and connect to, and publishes what they share with other worktrees. */
export class SocketWatch {
  readonly #scope: Scope
  readonly #publisher: Publisher
  #sampler: Sampler | undefined
  #latest: OwnSocket[] = []
  #signsOfWork = ''

  constructor(scope: Scope, publisher: Publisher) {
    this.#scope = scope
    this.#publisher = publisher
    const look = async (): Promise<void> => {
      await this.#sampler?.look()
      // The publisher writes in an earlier callback of this kind.
      await setImmediate()
    }
    // A look that fails must not take the stack down. Whoever asked makes do with the last one.
    process.on(WAKE, () => void Promise.allSettled([answerLookRequests(scope.dir, scope.owner.nonce, look)]))
  }

  /** Fails a start after which a service has a fault, and goes on watching either way. */
  async during(placed: PlacedPlan, start: () => Promise<void>): Promise<void> {
    const { project, kind } = placed.plan
    const publisher = this.#publisher
    await this.#sampler?.stop()
    // The config may have changed, or a watcher replaced the process. What is still open will be found again.
    publisher.sockets = publisher.sockets.filter(
      ({ pid, port }) => presenceOf(pid) !== 'none' && !project.shared.includes(port),
    )
    const connections = new Connections(this.#scope.owner, (group) => this.#clientOf(group, placed))
    const sampler = (this.#sampler = new Sampler(this.#scope, async (sockets) => {
      this.#latest = sockets
      const found = await connections.judge(sockets)
      this.#publish(kind === 'worktree' ? found.map(withRestart) : found, await fixedListeners(sockets, placed))
    }))
    // A job's connections are as short as a step's, and have closed by the end of the start.
    sampler.start(() => (project.services.some(({ ready }) => ready.kind === 'exit') ? 'step' : 'start'))
    try {
      await start().finally(() => sampler.stop())
      await sampler.look()
    } finally {
      sampler.start(() => (kind === 'temporary' ? 'tests' : this.#isBusy(placed) ? 'busy stack' : 'idle stack'))
    }
    requireIsolated(publisher.sockets)
  }

  /** Whether a service has logged, or the stack's sockets have changed, since this was last asked. */
  #isBusy({ plan }: PlacedPlan): boolean {
    const logs = plan.project.services.map(
      ({ name }) => statSync(logPath(plan.dir, name), { throwIfNoEntry: false })?.size,
    )
    const earlier = this.#signsOfWork
    this.#signsOfWork = JSON.stringify([logs, this.#latest])
    return this.#signsOfWork !== earlier
  }

  #clientOf(group: string, placed: PlacedPlan): Client | undefined {
    const { plan, place } = placed
    const service = serviceOf(group, placed)
    const env = service && serviceEnvironment(this.#publisher.inputsFor(plan, place), plan.inherited, service)
    return env && { name: group, project: plan.project, env }
  }

  /** A connection stays on show once it has closed, and a listener doesn't. */
  #publish(connections: SocketFinding[], listeners: SocketFinding[]): void {
    const earlier = this.#publisher.sockets
    const all = [...earlier.filter(({ kind }) => kind === 'connection'), ...connections, ...listeners]
    const distinct = [...new Map(all.map((one) => [`${one.service} ${one.kind} ${one.port}`, one])).values()]
    if (JSON.stringify(distinct) === JSON.stringify(earlier)) return
    this.#publisher.sockets = distinct
    this.#publisher.changed()
  }
}

function withRestart(finding: SocketFinding): SocketFinding {
  return finding.isFault ? { ...finding, hint: `${finding.hint}. Then run harness restart` } : finding
}

async function fixedListeners(sockets: OwnSocket[], placed: PlacedPlan): Promise<SocketFinding[]> {
  const { project } = placed.plan
  const outside = sockets.filter(({ port, peer }) => !peer && isOutside(port, project, placed.place.ports))
  const commands = await system.commands(outside.map(({ pid }) => pid))
  return outside.flatMap((socket) => {
    const [service, command] = [serviceOf(socket.group, placed), commands?.get(socket.pid)]
    return (service && command && fixedListener(socket, command, service, project)) || []
  })
}

/** The other groups are harness's own, such as the database's server. */
function serviceOf(group: string | undefined, { plan }: PlacedPlan): Service | undefined {
  return plan.project.services.find(({ name }) => name === group)
}
