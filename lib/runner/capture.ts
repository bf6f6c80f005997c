import { constants, readFileSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Readable, Writable } from 'node:stream'
import { MISSING, unless } from '../errors/expected.ts'
import { linesOf } from '../errors/plain-text.ts'
import { openPipe, pipesDrained } from '../process/fifo.ts'
import { CappedLog } from './capped-log.ts'
import { OutputReader, type Output } from './output/read.ts'

/** Milliseconds between turning the pipe's blocking back on, for a program that has turned it off and is silent. */
const RESTORE_INTERVAL = 20
/** Bytes of output. */
const FLOOD = 2e6
/** Bytes that a pipe holds. One long write may fill it to a page short of that, and short ones to only half. */
const [PIPE_SIZE, FULL, HALF] = [64 * 1024, 60 * 1024, 32 * 1024]
/** Intervals of silence that show that no writer was waiting for room. */
const PAUSE = 2

/** Reads a command's output as it comes, and copies it to its log, and to `echo` if there is one. */
export class Capture {
  /** For the command's stdout and stderr. */
  readonly writer: number
  /** Never written to. It owns `writer`, and is the only way in Node to set a descriptor's blocking. */
  readonly #held: Socket & { _handle?: { setBlocking(on: true): void } }
  readonly #restorer: NodeJS.Timeout
  readonly #reader: Readable
  readonly #log: CappedLog
  readonly #output = new OutputReader()
  readonly #echo: Writable | undefined
  /** One buffer for every read, or a flood of output would be a flood of garbage. */
  readonly #buffer = Buffer.allocUnsafe(PIPE_SIZE)
  #latest: Buffer = Buffer.alloc(0)
  /** Whether the latest reads found the pipe full while it didn't block, so that a program had to queue its output. */
  #overran = false
  /** Intervals since the latest read. */
  #silence = 0
  #endsInLine = false
  #draining = false
  #fault: unknown

  constructor(dir: string, log: number, echo: Writable | undefined) {
    const { reader, writer } = openPipe(dir, { buffer: this.#buffer, callback: (size) => this.#take(size) })
    this.writer = writer
    this.#held = new Socket({ fd: writer, readable: false })
    this.#restoreBlocking()
    // An immediate comes after the read of what is waiting, which must see the pipe as its writer did.
    this.#restorer = setInterval(() => setImmediate(() => this.#tick()), RESTORE_INTERVAL)
    this.#reader = reader.on('error', (error) => (this.#fault = error)).resume()
    this.#log = new CappedLog(log)
    this.#echo = echo
  }

  get bytes(): number {
    return this.#log.bytes
  }

  get latestLine(): string {
    return linesOf(this.#latest.subarray(-1000).toString()).at(-1)?.trim() ?? ''
  }

  /** Takes what is still in the pipe. It doesn't wait for the end, since a spared daemon may hold the pipe open. */
  async finish(): Promise<Output> {
    this.#draining = true
    this.#reader.resume()
    await pipesDrained()
    this.close()
    // Output with a hole in it, as after a full disk, must not be judged.
    if (this.#fault) throw this.#fault
    this.#log.close()
    this.#noteOverflow(true)
    return this.#output.end()
  }

  close(): void {
    clearInterval(this.#restorer)
    this.#held.destroy()
    this.#reader.destroy()
  }

  /**
   * A Node program switches its output to non-blocking, queues what the pipe won't take, and drops the queue at
   * `process.exit`, summary and all. Every process of the run shares that setting with this one, which can undo it.
   */
  #restoreBlocking(): void {
    this.#held._handle?.setBlocking(true)
  }

  #tick(): void {
    if (!this.#echo?.writableNeedDrain) this.#silence++
    this.#restoreBlocking()
  }

  /** Node makes the pipe block again as it exits. Then the only sign is output that stops dead where the pipe was full. */
  #noteOverflow(hasPaused: boolean): void {
    const { length } = this.#latest
    if (this.#overran || (hasPaused && (length === PIPE_SIZE || (length > FULL && this.#endsInLine))))
      this.#output.noteOverflow()
    this.#overran = false
  }

  /** Returns whether to go on reading, which waits while the echo is behind. */
  #take(size: number): boolean {
    if (size <= HALF) this.#noteOverflow(this.#silence >= PAUSE)
    else this.#overran ||= isNonBlocking(this.writer)
    this.#silence = 0
    this.#endsInLine = this.#buffer[size - 1] !== 0x0a
    this.#restoreBlocking()
    if (this.bytes < FLOOD && this.bytes + size >= FLOOD) void keepHeapSmall()
    this.#latest = this.#buffer.subarray(0, size)
    try {
      this.#log.write(this.#latest)
      this.#output.write(this.#latest)
    } catch (error) {
      this.#reader.destroy(error as Error)
    }
    if (this.#echo?.write(Buffer.from(this.#latest)) !== false || this.#draining) return true
    this.#echo.once('drain', () => this.#reader.resume())
    return false
  }
}

/** Only Linux tells. */
function isNonBlocking(descriptor: number): boolean {
  const info = unless([...MISSING, 'EACCES'], () => readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'))
  return (parseInt(info?.split('flags:')[1] ?? '0', 8) & constants.O_NONBLOCK) !== 0
}

/** Reading makes garbage fast and keeps little, and V8 would answer by growing its heap several times over. */
async function keepHeapSmall(): Promise<void> {
  if (process.versions.bun) return
  const { setFlagsFromString } = await import('node:v8')
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=30')
}
