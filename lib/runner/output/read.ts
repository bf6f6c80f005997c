import { PlainText } from '../../errors/plain-text.ts'
import { Transcript } from '../../errors/transcript.ts'
import { outputEventsIn } from '../formats/go.ts'
import { Stream, type Allowance } from './stream.ts'

/** What a run printed. */
export interface Output {
  /** One for each label, after the one for the whole output, whose label is empty. */
  accounts: (ReturnType<Stream['end']> & { label: string })[]
  /** Failures that were counted but not kept. */
  dropped: number
  transcript: Transcript
}

/** How commands that run side by side label their lines: turbo, pnpm, concurrently and Compose. */
const LABEL = /^(?:([@a-z\d.][\w@./-]*[: ](?:test|e2e)(?::[\w-]+)*):(?: |$)|(\[\d+\]) |([a-z][\w-]*-\d+) +\| ?)/m
/** turbo and pnpm announce a task of any other name. Nx announces the project that labels its lines. */
const ANNOUNCEMENT = /^(\S+:\S+): cache (?:miss|hit|bypass)|^(\S+ [\w:-]+)\$ |^> nx run ([^\s:]+):/gm
const MAX_STREAMS = 200
const WINDOW = 512 * 1024

/** Reads a run's output as it comes, in bounded memory, so a verdict never depends on how much of the log is kept. */
export class OutputReader {
  readonly #text = new PlainText()
  readonly #transcript = new Transcript()
  readonly #allowance: Allowance = { reports: 4e6, outputs: 1e6, dropped: 0 }
  /** It gets every line, since a test may print one that only looks labelled. */
  readonly #main = new Stream(this.#allowance)
  /** Each label also gets a stream of its own, without the label. */
  readonly #streams = new Map([['', this.#main]])
  #unread = 0

  write(chunk: Buffer): void {
    this.#add(this.#text.write(chunk))
  }

  /** A program may have dropped output here. */
  noteOverflow(): void {
    this.#main.noteOverflow()
  }

  end(): Output {
    this.#add(this.#text.end())
    const accounts = Array.from(this.#streams, ([label, stream]) => ({ label, ...stream.end() }))
    return { accounts, dropped: this.#allowance.dropped, transcript: this.#transcript }
  }

  #add(piece: string): void {
    this.#transcript.add(piece)
    this.#main.append(piece)
    if (piece.includes(': cache ') || piece.includes('$ ') || piece.includes('> nx run ')) {
      for (const [, turbo, pnpm, nx = ''] of piece.matchAll(ANNOUNCEMENT)) this.#streamOf(turbo ?? pnpm ?? nx)
    }
    for (const line of this.#streams.size > 1 || LABEL.test(piece) ? piece.split('\n') : []) {
      const task = line.slice(0, Math.max(0, line.indexOf(': ')))
      const [prefix, ...labels] = task && this.#streams.has(task) ? [`${task}: `, task] : (LABEL.exec(line) ?? [])
      if (prefix) this.#streamOf(labels.join('')).append(`${line.slice(prefix.length)}\n`)
    }
    for (const { label, text } of outputEventsIn(piece)) this.#streamOf(label, Infinity).append(text)
    if ((this.#unread += piece.length) < WINDOW) return
    for (const stream of this.#streams.values()) stream.read()
    this.#unread = 0
  }

  #streamOf(label: string, maxStreams: number = MAX_STREAMS): Stream {
    const streams = this.#streams
    if (!streams.has(label) && streams.size < maxStreams) streams.set(label, new Stream(this.#allowance))
    return streams.get(label) ?? this.#main
  }
}
