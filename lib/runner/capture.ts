import { appendFileSync } from 'node:fs'
import type { Socket } from 'node:net'
import type { Writable } from 'node:stream'
import { openPipe, pipesDrained } from '../process/fifo.ts'
import { linesOf } from './output/text.ts'

/** Copies a command's output to its log, and to `echo` if there is one. */
export class Capture {
  /** For the command's stdout and stderr. The caller closes it. */
  readonly writer: number
  bytes = 0
  readonly #reader: Socket
  readonly #log: number
  readonly #echo: Writable | undefined
  /** One buffer for every read, or a flood of output would be a flood of garbage. */
  readonly #buffer = Buffer.allocUnsafe(64 * 1024)
  #latest: Buffer = Buffer.alloc(0)
  #draining = false
  #fault: unknown

  constructor(dir: string, log: number, echo: Writable | undefined) {
    const { reader, writer } = openPipe(dir, { buffer: this.#buffer, callback: (size) => this.#take(size) })
    this.writer = writer
    this.#reader = reader.on('error', (error) => (this.#fault = error)).resume()
    this.#log = log
    this.#echo = echo
  }

  get latestLine(): string {
    return linesOf(this.#latest.subarray(-1000).toString()).at(-1)?.trim() ?? ''
  }

  /** Takes what is still in the pipe. It doesn't wait for the end, since a spared daemon may hold the pipe open. */
  async drain(): Promise<void> {
    this.#draining = true
    this.#reader.resume()
    await pipesDrained()
    this.#reader.destroy()
    // A log with a hole in it, as on a full disk, must not be judged.
    if (this.#fault) throw this.#fault
  }

  /** Returns whether to go on reading, which waits while the echo is behind. */
  #take(size: number): boolean {
    this.bytes += size
    this.#latest = this.#buffer.subarray(0, size)
    try {
      appendFileSync(this.#log, this.#latest)
    } catch (error) {
      this.#reader.destroy(error as Error)
    }
    if (this.#echo?.write(Buffer.from(this.#latest)) !== false || this.#draining) return true
    this.#echo.once('drain', () => this.#reader.resume())
    return false
  }
}
