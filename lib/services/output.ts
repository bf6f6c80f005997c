import type { Readable } from 'node:stream'
import { plainText } from '../errors/plain-text.ts'
import { quoteFailure } from '../errors/quote.ts'
import type { Secrets } from '../errors/secrets.ts'
import { Transcript, type Line } from '../errors/transcript.ts'
import { pipesDrained } from '../process/fifo.ts'
import type { LogFile } from './log-file.ts'

const MAX_LINE = 64 * 1024

/** One run's output, on its way to the log with secrets masked. */
export class Output {
  /** Sees new whole lines, and the unfinished one after them, before either is masked or logged. */
  watcher: ((lines: string, unfinished: string) => void) | undefined
  /** `process.uptime()` at the latest output. */
  heardAt: number = process.uptime()
  readonly #log: LogFile
  readonly #secrets: Secrets
  #unfinished = ''
  readonly #transcript = new Transcript()

  constructor(reader: Readable, log: LogFile, secrets: Secrets) {
    this.#log = log
    this.#secrets = secrets
    // A prompt or a progress bar ends in no newline. What may be half a ready event must stay whole, though.
    const idle = setTimeout(() => (this.watcher && this.#unfinished.includes('{')) || this.#flush(), 500).unref()
    reader.setEncoding('utf8').on('data', (chunk: string) => {
      this.#take(chunk)
      if (this.#unfinished) idle.refresh()
    })
  }

  /** Takes in what the program wrote before it ended. */
  async drain(): Promise<void> {
    await pipesDrained()
    this.watcher?.(this.#unfinished, '')
    this.#flush()
  }

  lastLines(count: number): Line[] {
    return this.#transcript.lines().slice(-count)
  }

  tail(): string[] {
    this.#flush()
    return quoteFailure(this.#transcript)
  }

  #take(chunk: string): void {
    this.heardAt = process.uptime()
    const text = this.#unfinished + chunk
    const end = text.lastIndexOf('\n')
    const lines = text.slice(0, Math.max(end, 0))
    this.#unfinished = text.slice(end + 1)
    this.watcher?.(lines, this.#unfinished)
    if (end >= 0) this.#write(lines)
    if (this.#unfinished.length > MAX_LINE) this.#flush()
  }

  #flush(): void {
    if (this.#unfinished) this.#write(this.#unfinished)
    this.#unfinished = ''
  }

  #write(lines: string): void {
    const masked = this.#secrets.mask(lines)
    this.#log.write('output', masked)
    this.#transcript.add(plainText(masked))
  }
}
