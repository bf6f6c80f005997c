import { StringDecoder } from 'node:string_decoder'
import { stripVTControlCharacters } from 'node:util'

/** Characters kept from each end of a very long line. */
const LINE_END = 8000

/** Turns a program's output into whole lines, with no colour, no carriage return and no line of unbounded length. */
export class PlainText {
  readonly #decoder = new StringDecoder()
  #unfinished = ''

  /** The lines that this chunk completes, each with its newline. */
  write(chunk: Buffer | string): string {
    // A final carriage return waits for the next chunk, which may begin with its newline.
    const text = (this.#unfinished + this.#decoder.write(chunk)).replace(/\r\n|\r(?=[^])/g, '\n')
    const end = text.lastIndexOf('\n') + 1
    this.#unfinished = shorten(text.slice(end))
    return withoutColour(shortenLines(text.slice(0, end)))
  }

  /** The last line, if it had no newline. */
  end(): string {
    const last = (this.#unfinished + this.#decoder.end()).replace(/\r$/, '')
    return last && `${withoutColour(last)}\n`
  }
}

export function plainText(output: Buffer | string): string {
  const text = new PlainText()
  return text.write(output) + text.end()
}

/** The lines that aren't blank, safe to print on a terminal. */
export function linesOf(text: string): string[] {
  return withoutColour(text)
    .split(/[\r\n]/)
    .map(printable)
    .filter((line) => line.trim())
}

export function printable(line: string): string {
  return line.replace(/(?!\t)\p{Cc}/gu, '')
}

/** A line's start and end, if it is longer than `width`. */
export function narrow(line: string, width: number): string {
  return line.length > width ? `${line.slice(0, width * 0.7)} … ${line.slice(-width * 0.25)}` : line
}

/** A slice of a string keeps the whole of it in memory; a copy doesn't. */
export function detached<T>(value: T): T {
  return structuredClone(value)
}

function withoutColour(text: string): string {
  return text.includes('\x1b') ? stripVTControlCharacters(text) : text
}

/** Leaps over short lines, so that millions of them cost nothing. */
function shortenLines(text: string): string {
  let result = ''
  let copied = 0
  for (let at = 0; at + 2 * LINE_END < text.length;) {
    const next = text.lastIndexOf('\n', at + 2 * LINE_END) + 1
    if (next > at) at = next
    else {
      const end = text.indexOf('\n', at)
      result += text.slice(copied, at) + shorten(text.slice(at, end))
      copied = end
      at = end + 1
    }
  }
  return result + text.slice(copied)
}

function shorten(line: string): string {
  return line.length > 2 * LINE_END ? `${line.slice(0, LINE_END)}…${line.slice(1 - LINE_END)}` : line
}
