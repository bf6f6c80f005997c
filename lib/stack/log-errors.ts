import { stripVTControlCharacters } from 'node:util'
import { condense, kindOf } from '../errors/condense.ts'
import { findErrors, type FoundError } from '../errors/find.ts'
import { hidePasswords } from '../errors/secrets.ts'
import { byTime, newest, type LogLine } from './logs.ts'

/** An error of a service, as it was last logged. */
export interface LoggedError {
  time: string
  service: string
  kind: 'error'
  /** Its lines, without library frames. */
  text: string
  count: number
  firstTime: string
}

/** The events in a service's life that are failures. */
const BAD_EVENT =
  /exited with code [1-9]|was ended by|before it was ready|timed out|ended in the background|the stack stops/

/** Counts the errors in a stack's logs. */
export class ErrorTally {
  readonly #root: string
  readonly #wanted: (time: string, text: string) => boolean
  readonly #counts = new Map<string, Pick<LoggedError, 'count' | 'firstTime'>>()

  /** Paths are shown from `root`. `wanted` sees the whole of each error. */
  constructor(root: string, wanted: (time: string, text: string) => boolean) {
    this.#root = root
    this.#wanted = wanted
  }

  /** How many different errors there have been. */
  get size(): number {
    return this.#counts.size
  }

  /** The `last` errors in these lines, once each, in order. Their counts include the lines that were added before. */
  add(lines: LogLine[], last: number = Infinity): LoggedError[] {
    const latest = new Map<string, FoundError & Pick<LoggedError, 'service' | 'count' | 'firstTime'>>()
    for (const service of new Set(lines.map((line) => line.service))) {
      for (const error of this.#errorsIn(lines.filter((line) => line.service === service))) {
        if (!this.#wanted(error.time, [error.request ?? [], error.lines].flat().join('\n'))) continue
        const key = `${service}\n${kindOf(error.lines)}`
        const { count = 0, firstTime = error.time } = this.#counts.get(key) ?? {}
        this.#counts.set(key, { count: count + 1, firstTime })
        latest.delete(key)
        latest.set(key, { ...error, service, count: count + 1, firstTime })
      }
    }
    const sorted = [...latest.values()].sort(byTime)
    return newest(sorted, last).map(({ time, service, lines: whole, request, count, firstTime }) => {
      const parts = request ? [[request], whole] : [whole]
      const text = parts.flatMap((part) => condense(part.map(hidePasswords))).join('\n')
      return { time, service, kind: 'error', text, count, firstTime }
    })
  }

  #errorsIn(lines: LogLine[]): FoundError[] {
    const [inUrls, inPaths] = [`file://${this.#root}/`, `${this.#root}/`]
    const plain = (text: string): string =>
      (text.includes('\x1b') ? stripVTControlCharacters(text) : text)
        .replace(/\r$/, '')
        .replaceAll(inUrls, '')
        .replaceAll(inPaths, '')
    const output = lines.filter(({ kind }) => kind === 'output').map(({ time, text }) => ({ time, text: plain(text) }))
    const events = lines.filter(({ kind, text }) => kind === 'event' && BAD_EVENT.test(text))
    return [...findErrors(output), ...events.map(({ time, text }) => ({ time, lines: [text] }))]
  }
}
