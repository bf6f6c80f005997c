import { Secrets } from '../errors/secrets.ts'
import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, existsSync, openSync } from 'node:fs'
import type { Readable } from 'node:stream'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { factsOf, HarnessError } from '../errors/error.ts'
import { privateDir } from '../home/paths.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import { endingOf } from '../process/ending.ts'
import { makeFifo, openPipe } from '../process/fifo.ts'
import { mayBeRunning } from '../process/signal.ts'
import { LogFile, logPath } from './log-file.ts'
import { Output } from './output.ts'

/** One run of a service's program. */
export interface Running {
  pid?: number
  output: Output
  /** How the leader ended, such as `exited with code 1`, once its last output is in. */
  ending: Promise<string>
}

export const CLEAN_EXIT: string = endingOf(0, null)

/** Starts services' programs with their pipes and logs. */
export class Spawner {
  /** Masked in every log. */
  readonly secrets = new Secrets()
  readonly #scope: Scope
  readonly #logs = new Map<string, LogFile>()
  /** The pipe of each service's latest run. */
  readonly #readers = new Map<string, Readable>()
  #stdin: number | undefined

  constructor(scope: Scope) {
    this.#scope = scope
  }

  log(name: string): LogFile {
    const log = this.#logs.get(name) ?? this.#openLog(name)
    this.#logs.set(name, log)
    return log
  }

  start(name: string, launch: Launch): Running {
    if (!existsSync(launch.cwd)) {
      const message = `${name} can't start: its folder ${launch.cwd} doesn't exist`
      throw new HarnessError({ code: 'service-failed', message, hint: `Create it, or correct services.${name}.cwd` })
    }
    const stdin = this.#openStdin()
    const { reader, writer } = openPipe(this.#scope.dir)
    this.#readers.get(name)?.destroy()
    this.#readers.set(name, reader)
    const output = new Output(reader, this.log(name), this.secrets)
    try {
      const child = this.#scope.spawn(name, launch, [stdin, writer, writer])
      return { pid: child.pid, output, ending: awaitEnding(child).finally(() => output.drain()) }
    } finally {
      closeSync(stdin)
      closeSync(writer)
    }
  }

  /** For a process that goes on after its services have ended. */
  close(): void {
    for (const reader of this.#readers.values()) reader.destroy()
    for (const log of this.#logs.values()) log.close()
    if (this.#stdin !== undefined) closeSync(this.#stdin)
  }

  #openLog(name: string): LogFile {
    privateDir(this.#scope.dir, 'logs')
    return new LogFile(logPath(this.#scope.dir, name))
  }

  /** Never written to: every service's stdin is open and silent until `close`, or the end of this process. */
  #openStdin(): number {
    const path = join(this.#scope.dir, 'stdin')
    this.#stdin ??= makeFifo(path)
    return openSync(path, 'r')
  }
}

/** Resolves when a group whose leader has ended has no process left, as when its daemon dies. */
export async function lastMemberEnded(scope: Scope, name: string, signal: AbortSignal): Promise<void> {
  for (let members = await scope.members(name); members.length > 0; members = await scope.members(name)) {
    while (members.some(mayBeRunning)) await setTimeout(500, undefined, { signal })
  }
}

function awaitEnding(child: ChildProcess): Promise<string> {
  return once(child, 'exit').then(
    ([code, signal]) => endingOf(code, signal),
    (error) => `could not start (${factsOf(error).message})`,
  )
}
