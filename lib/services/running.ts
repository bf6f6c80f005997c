import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, existsSync, openSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { factsOf, HarnessError } from '../errors/error.ts'
import { privateDir } from '../home/paths.ts'
import { endingOf } from '../process/ending.ts'
import { makeFifos, openFifo } from '../process/fifo.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import { stillRunning } from '../process/signal.ts'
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
  readonly secrets = new Set<string>()
  readonly #scope: Scope
  readonly #logs = new Map<string, LogFile>()
  #stdinWriter: number | undefined

  constructor(scope: Scope) {
    this.#scope = scope
  }

  /** Makes the pipes of several services with one process. */
  prepare(names: string[]): void {
    privateDir(this.#scope.dir, 'logs')
    privateDir(this.#scope.dir, 'pipes')
    makeFifos([this.#pipe('stdin'), ...names.map((name) => this.#pipe(`${name}.out`))])
    // Never written to or closed: every service's stdin is open and silent until this process ends.
    if (this.#stdinWriter === undefined) this.#stdinWriter = openSync(this.#pipe('stdin'), 'r+')
  }

  log(name: string): LogFile {
    const log = this.#logs.get(name) ?? new LogFile(logPath(this.#scope.dir, name))
    this.#logs.set(name, log)
    return log
  }

  start(name: string, launch: Launch): Running {
    if (!existsSync(launch.cwd)) {
      const message = `${name} can't start: its folder ${launch.cwd} doesn't exist`
      throw new HarnessError({ code: 'service-failed', message, hint: `Create it, or correct services.${name}.cwd` })
    }
    const stdin = openSync(this.#pipe('stdin'), 'r')
    const { reader, writer } = openFifo(this.#pipe(`${name}.out`))
    const output = new Output(reader, this.log(name), this.secrets)
    try {
      const child = this.#scope.spawn(name, launch, [stdin, writer, writer])
      return { pid: child.pid, output, ending: awaitEnding(child).finally(() => output.drain()) }
    } finally {
      closeSync(stdin)
      closeSync(writer)
    }
  }

  #pipe(name: string): string {
    return join(this.#scope.dir, 'pipes', name)
  }
}

/** Resolves when a group whose leader has ended has no process left, as when its daemon dies. */
export async function lastMemberEnded(scope: Scope, name: string, signal: AbortSignal): Promise<void> {
  for (let members = scope.members(name); members.length > 0; members = scope.members(name)) {
    while (stillRunning(members).length > 0) await setTimeout(500, undefined, { signal })
  }
}

function awaitEnding(child: ChildProcess): Promise<string> {
  return once(child, 'exit').then(
    ([code, signal]) => endingOf(code, signal),
    (error) => `could not start (${factsOf(error).message})`,
  )
}
