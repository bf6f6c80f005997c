import { closeSync, readSync } from 'node:fs'
import type { OnReadOpts } from 'node:net'
import { Readable } from 'node:stream'
import { unless } from '../errors/expected.ts'

/** Milliseconds between looks at a quiet pipe. */
const INTERVAL = 15

/** Reads a non-blocking FIFO under Bun, whose `Socket` can't. */
export class PolledPipe extends Readable {
  static readonly open: Set<PolledPipe> = new Set()
  readonly #descriptor: number
  readonly #buffer: Buffer
  readonly #onread: OnReadOpts | undefined
  readonly #timer = setInterval(() => this.poll(), INTERVAL)

  constructor(descriptor: number, onread?: OnReadOpts) {
    super()
    this.#descriptor = descriptor
    this.#onread = onread
    this.#buffer = (onread?.buffer as Buffer | undefined) ?? Buffer.allocUnsafe(64 * 1024)
    PolledPipe.open.add(this)
  }

  /** Takes one buffer's worth, and looks again at once if there was any. */
  poll(): void {
    if (this.destroyed || this.isPaused()) return
    const size = unless(['EAGAIN'], () => readSync(this.#descriptor, this.#buffer, 0, this.#buffer.length, null))
    if (!size) return
    if (!this.#onread) this.push(Buffer.from(this.#buffer.subarray(0, size)))
    else if (!this.#onread.callback(size, this.#buffer)) this.pause()
    setImmediate(() => this.poll())
  }

  override _read(): void {}

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    PolledPipe.open.delete(this)
    clearInterval(this.#timer)
    closeSync(this.#descriptor)
    done(error)
  }
}
