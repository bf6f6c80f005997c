import { HarnessError } from '../../errors/error.ts'
import { portsOf } from './listener.ts'
import type { Subject } from './probe.ts'

/** Seconds between looks, and seconds of silence on the wrong port after which it is taken for final. */
const INTERVAL = 1
const PATIENCE = 3
const NODE_INSPECTOR = 9229

export interface StrayOptions {
  /** The stack's ports. Listening on one of them is never astray. */
  assigned: number[]
  /** Only tell, since the user has said how long to wait. */
  patient: boolean
  notice: (message: string) => void
}

const HINT = 'Have it listen on $PORT, such as with --port $PORT in its command'

/** Looks out for a service that ignores `PORT` and listens elsewhere. */
export class StrayWatch {
  readonly #subject: Subject
  readonly #options: StrayOptions
  #lookedAt = process.uptime()
  #seenAt: number | undefined

  constructor(subject: Subject, options: StrayOptions) {
    this.#subject = subject
    this.#options = options
  }

  /** Call it while waiting. It looks now and then, and throws once the service has settled on the wrong port. */
  async meanwhile(): Promise<void> {
    const now = process.uptime()
    if (now - this.#lookedAt < INTERVAL) return
    const message = await this.look()
    const quietSince = Math.max(this.#seenAt ?? now, this.#subject.output.heardAt)
    if (!message || this.#options.patient || now - quietSince < PATIENCE) return
    throw new HarnessError({ code: 'wrong-port', message, hint: `${HINT}. If it is only slow, set ready.timeout` })
  }

  /** Says where the service has strayed to, if it has. The user hears the first time. */
  async look(): Promise<string | undefined> {
    const { name, port } = this.#subject
    this.#lookedAt = process.uptime()
    if (port === undefined) return undefined
    const ports = await portsOf(this.#subject)
    const stray = ports.filter((taken) => !this.#options.assigned.includes(taken) && taken !== NODE_INSPECTOR)
    if (stray.length === 0 || ports.includes(port)) return undefined
    const message = `${name} is listening on port ${stray.join(' and ')}, not on its own port ${port}`
    if (this.#seenAt === undefined) this.#options.notice(`${message}. ${HINT}`)
    this.#seenAt ??= this.#lookedAt
    return message
  }
}
