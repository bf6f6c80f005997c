import { stackLogText } from '../browser/stack-log.ts'
import { expand } from '../config/expand.ts'
import { HarnessError } from '../errors/error.ts'
import { passwordsIn } from '../errors/secrets.ts'
import { useStack } from '../ownership/users.ts'
import type { Variables } from '../process/shell.ts'
import { LogReader } from '../stack/logs.ts'
import type { TemporaryStack } from '../stack/temporary.ts'
import type { Evidence } from './evidence.ts'

/** Milliseconds between copies of the logs, which would otherwise go with the stack if the session is killed. */
const COPY_INTERVAL = 500

/** The stack under test, from a session's start or reset to the next. Its logs are copied to the evidence. */
export class SessionStack {
  readonly stack: TemporaryStack
  /** Counts the session's stacks from 1, and names their evidence. */
  readonly number: number
  /** How long its data was under test, once that is over. */
  seconds = 0
  readonly #began = process.uptime()
  readonly #evidence: Evidence
  readonly #logs: LogReader
  readonly #timer: NodeJS.Timeout
  readonly #used: Promise<void>
  #leave = (): void => {}

  constructor(stack: TemporaryStack, evidence: Evidence, number: number) {
    this.stack = stack
    this.number = number
    this.#evidence = evidence
    this.#logs = new LogReader(stack.link.dir)
    // A kept stack has no living owner to protect it from `sweep --all`.
    this.#used = useStack(stack.link.dir, 'harness manual', () => new Promise((resolve) => (this.#leave = resolve)))
    this.#timer = setInterval(() => this.copyLogs(), COPY_INTERVAL).unref()
    this.copyLogs()
  }

  get env(): Variables {
    return this.stack.environment()
  }

  /** The seed's entry, signed in with `token`. There is none if no service speaks HTTP. */
  entry(token: string | undefined = this.stack.token): string | undefined {
    const { name, entry = '/' } = this.stack.plan.seed ?? {}
    return this.address(`seeds.${name}.entry`, entry, token)
  }

  /** A path on the stack, or a whole URL, with `${NAME}` expanded. `key` is for errors. */
  address(key: string, path: string, token: string | undefined = this.stack.token): string | undefined {
    const base = this.stack.view.browserUrl
    if (!base?.startsWith('http')) return undefined
    if (!token && path.includes('${HARNESS_TOKEN}')) {
      const hint = "A token comes from a service's ready event. For a seed without one, leave it out"
      throw new HarnessError({
        code: 'config',
        message: `${key} uses \${HARNESS_TOKEN}, but this stack has no token`,
        hint,
      })
    }
    const variables = { ...this.env, ...(token && { HARNESS_TOKEN: encodeURIComponent(token) }) }
    const url = URL.parse(expand(key, path, variables), base)
    if (url) return url.href
    const hint = 'Give a path, such as /settings, or a whole URL'
    throw new HarnessError({ code: 'usage', message: `${key} has ${path}, which is not an address`, hint })
  }

  /** Copies new log lines to the evidence. It first rereads the stack's secrets, since a restart brings a new token. */
  copyLogs(): void {
    const { token, plan } = this.stack
    this.#evidence.conceal(token, plan.secret, ...passwordsIn(plan.storeVariables))
    this.#evidence.append(`stack-${this.number}.log`, stackLogText(this.#logs.read()))
  }

  async finish(keep: boolean): Promise<void> {
    this.seconds += process.uptime() - this.#began
    clearInterval(this.#timer)
    this.copyLogs()
    this.#leave()
    await this.#used
    if (!keep) await this.stack.stop()
  }
}
