import { closeSync, fstatSync, openSync, renameSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { unless, UNWRITABLE } from '../errors/expected.ts'

/** A service keeps its current log and the one before, each up to this size. */
export const MAX_LOG_BYTES = 4 * 1024 * 1024

/** What follows the time on each line: the service's own output, or an event in its life. */
export const SEPARATOR = { output: '|', event: '*' } as const

export function logPath(dir: string, service: string): string {
  return join(dir, 'logs', `${service}.log`)
}

/** A size-capped log with the time on every line, by which `harness logs` merges several. */
export class LogFile {
  readonly #path: string
  #file: number
  #size: number
  #isClosed = false

  constructor(path: string) {
    this.#path = path
    this.#file = openSync(path, 'a', 0o600)
    this.#size = fstatSync(this.#file).size
  }

  /** `lines` has no final newline. */
  write(kind: keyof typeof SEPARATOR, lines: string): void {
    // By now another file may have its descriptor's number.
    if (this.#isClosed) return
    const prefix = `${new Date().toISOString()} ${SEPARATOR[kind]} `
    // A full disk or a deleted folder costs the log its lines, not the service its life.
    unless(UNWRITABLE, () => {
      if (this.#size > MAX_LOG_BYTES) this.#rotate()
      this.#size += writeSync(this.#file, `${prefix}${lines.replaceAll('\n', `\n${prefix}`)}\n`)
    })
  }

  close(): void {
    this.#isClosed = true
    closeSync(this.#file)
  }

  #rotate(): void {
    unless(['ENOENT'], () => renameSync(this.#path, `${this.#path}.1`))
    const next = openSync(this.#path, 'a', 0o600)
    closeSync(this.#file)
    this.#file = next
    this.#size = 0
  }
}
