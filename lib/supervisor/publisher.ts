import { version } from '../../package.json'
import { stackVariables, type VariableInputs } from '../env/variables.ts'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import type { SocketFinding } from '../isolation/finding.ts'
import type { Ports } from '../ports/blocks.ts'
import type { ServiceStatus } from '../services/service.ts'
import type { Differences } from '../stores/kept/differences.ts'
import { KILLED, setCause } from './cause.ts'
import type { Draft, Plan } from './plan.ts'
import { recordOf, writeLive, writeStack, type LiveRecord } from './record.ts'
import type { Reply, Request } from './request.ts'

/** The stack's place among the others. */
export interface Place {
  ports: Ports
  host: string
}

/** What is true of the stack now, and its publication in the two records. Nothing else writes them. */
export class Publisher {
  readonly services: Record<string, ServiceStatus> = {}
  token: string | undefined
  differences: Differences | undefined
  sockets: SocketFinding[] = []
  readonly #dir: string
  readonly #nonce: string
  readonly #startedAt = Date.now()
  #current: { plan: Draft & Partial<Plan>; place: Place } | undefined
  #phase: LiveRecord['phase'] = 'starting'
  #reply: Reply = { request: '', notices: [] }
  #isChanged = false

  constructor(dir: string, nonce: string) {
    this.#dir = dir
    this.#nonce = nonce
    setCause(dir, KILLED)
  }

  /** Makes this the plan that the records describe. */
  adopt(plan: Draft | Plan, place: Place): void {
    this.#current = { plan, place }
    if (this.#phase === 'stopping') return
    // A draft lacks the database's variables, and without them `env` must not answer.
    if (plan.project.databases.length > 0 && !('storeVariables' in plan)) this.#phase = 'starting'
    writeStack(this.#dir, recordOf(plan, place))
  }

  /** The inputs for the variables, with the addresses and the token that are known by now. */
  inputsFor(plan: Draft & Partial<Plan>, { ports, host }: Place): VariableInputs {
    const { services, token } = this
    return { storeVariables: {}, ...plan, numbers: ports.numbers, host, services, token }
  }

  open(request: string): void {
    this.#reply = { request, notices: [] }
    if (this.#phase === 'settled') this.#phase = 'changing'
  }

  notice(message: string): void {
    this.#reply.notices.push(message)
    this.changed()
  }

  /** A `start` that is done has taken the stack all the way up. After a `pause`, it is still changing. */
  close(outcome: NonNullable<Reply['outcome']>, done?: Request['kind']): void {
    if (this.#phase === 'stopping') return
    this.#reply.outcome = outcome
    if (done === 'start' || (this.#phase === 'changing' && done !== 'pause')) this.#phase = 'settled'
    this.#publish()
  }

  /** Publishes soon, once for however many changes. */
  changed(): void {
    if (this.#isChanged) return
    this.#isChanged = true
    // A full disk must not take running services down. The next change tries again.
    setImmediate(() => this.#isChanged && this.#phase !== 'stopping' && unless(UNWRITABLE, () => this.#publish()))
  }

  /** Says that the stack is stopping, and then nothing more, since the cleanup may be deleting the folder. */
  finish(cause?: string): void {
    this.#phase = 'stopping'
    setCause(this.#dir, cause)
    unless(UNWRITABLE, () => this.#publish())
  }

  #publish(): void {
    this.#isChanged = false
    const current = this.#current
    writeLive(this.#dir, this.#nonce, {
      version,
      startedAt: this.#startedAt,
      phase: this.#phase,
      services: this.services,
      variables: current
        ? stackVariables(this.inputsFor(current.plan, current.place))
        : { files: {}, computed: {}, env: {} },
      code: current?.plan.code,
      differences: this.differences,
      sockets: this.sockets,
      reply: this.#reply,
    })
  }
}
