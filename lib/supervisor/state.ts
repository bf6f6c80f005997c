import { unless } from '../errors/expected.ts'
import { preferredPorts } from '../ports/blocks.ts'
import type { Plan } from './plan.ts'
import { readStackIfSound, rememberedStack, writeStack, type Reply, type StackRecord } from './record.ts'
import type { Request } from './request.ts'

const UNWRITABLE = ['ENOSPC', 'EDQUOT', 'ENOENT', 'EROFS', 'EACCES']

/** The stack's record in memory, and its publication. */
export class State {
  readonly record: StackRecord
  /** What the previous start left, if there was one. */
  readonly previous: StackRecord | undefined
  #phase: 'clean' | 'changed' | 'frozen' = 'clean'

  constructor(plan: Plan, nonce: string) {
    this.previous = rememberedStack(plan.dir)
    this.record = {
      nonce,
      startedAt: Date.now(),
      plan,
      ports: this.previous?.ports ?? preferredPorts(plan.ports),
      host: '',
      services: {},
      established: false,
      reply: { request: '', notices: [] },
    }
  }

  open({ id }: Request): void {
    this.record.reply = { request: id, notices: [] }
  }

  close(outcome: NonNullable<Reply['outcome']>, { partial }: Request): void {
    this.record.reply.outcome = outcome
    this.record.established ||= outcome === 'done' && !partial
    this.publish()
  }

  notice(message: string): void {
    this.record.reply.notices.push(message)
    this.changed()
  }

  /** Publishes soon, once for however many changes. */
  changed(): void {
    if (this.#phase !== 'clean') return
    this.#phase = 'changed'
    // A full disk must not take running services down. The next change tries again.
    setImmediate(() => this.#phase === 'changed' && unless(UNWRITABLE, () => this.publish()))
  }

  publish(): void {
    if (this.#phase === 'frozen') return
    this.#phase = 'clean'
    writeStack(this.record)
  }

  /** Says that the stack is stopping, and then nothing more, since the cleanup may be deleting the folder. */
  finish(): void {
    this.record.stopping = true
    // A successor's record must stay as it is.
    if (readStackIfSound(this.record.plan.dir)?.nonce === this.record.nonce) unless(UNWRITABLE, () => this.publish())
    this.#phase = 'frozen'
  }
}
