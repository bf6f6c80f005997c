import { CAUSE, ROUTINE, shapeOf, SUSPECT } from './line-kinds.ts'
import { detached, narrow, printable } from './plain-text.ts'

export interface Line {
  /** From 0. Blank lines don't count. */
  number: number
  text: string
}

/** Characters kept whole at each end. */
const END_SIZE = 64 * 1024
/** From the middle: how many kinds of error, how many of each, and the lines around each. */
const MAX_KINDS = 400
const PER_KIND = 2
const [BEFORE, AFTER] = [12, 20]
const WIDTH = 500

/** What is worth keeping of a program's output, in bounded memory: its start, its end, and the errors between. */
export class Transcript {
  /** How many lines there have been. */
  length = 0
  #opening = ''
  /** The latest pieces, and their size together. */
  readonly #end: string[] = []
  #endSize = 0
  /** By the error's shape. */
  readonly #errors = new Map<string, { isCause: boolean; count: number; lines: Line[] }>()
  /** The lines of an error that is still being printed, and how many more it may take. */
  #open: { lines: Line[]; room: number } | undefined

  /** Takes whole lines of plain text. */
  add(piece: string): void {
    const text = withoutBlankLines(piece)
    if (this.#opening.length < END_SIZE) this.#opening += piece
    if (!text) return
    if (this.#open || SUSPECT.test(text)) this.#keepErrors(text.split('\n').slice(0, -1))
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) this.length++
    this.#end.push(text)
    this.#endSize += text.length
    if (this.#endSize > 2 * END_SIZE) this.#trimEnd()
  }

  /** The output's first lines, as they are. */
  get opening(): string {
    return this.#opening.slice(0, END_SIZE).trim()
  }

  /** The lines that were kept, in order. */
  lines(): Line[] {
    const end = this.#end.join('').split('\n').slice(0, -1)
    const all = [
      ...[...this.#errors.values()].flatMap(({ lines }) => lines),
      ...numbered(withoutBlankLines(this.#opening).split('\n').slice(0, -1), 0),
      ...numbered(end, this.length - end.length),
    ]
    const byNumber = new Map(all.map(({ number, text }) => [number, printable(text)]))
    return Array.from(byNumber, ([number, text]) => ({ number, text })).sort((one, other) => one.number - other.number)
  }

  #trimEnd(): void {
    const text = this.#end.splice(0).join('')
    const end = text.slice(text.lastIndexOf('\n', text.length - END_SIZE) + 1)
    this.#end.push(end)
    this.#endSize = end.length
  }

  #keepErrors(lines: string[]): void {
    const kept = (from: number, to: number): Line[] =>
      numbered(detached(lines.slice(from, to).map((line) => narrow(line, WIDTH))), this.length + from)
    for (const [index, line] of lines.entries()) {
      if (this.#open) {
        this.#open.lines.push(...kept(index, index + 1))
        if (--this.#open.room === 0) this.#open = undefined
      }
      if (line === lines[index - 1] || !SUSPECT.test(line) || ROUTINE.test(line)) continue
      const shape = shapeOf(line)
      const error = this.#errors.get(shape) ?? { isCause: CAUSE.test(line), count: 0, lines: [] }
      if (++error.count > PER_KIND) continue
      if (this.#errors.size >= MAX_KINDS) this.#forgetErrors()
      this.#errors.set(detached(shape), error)
      error.lines.push(...kept(Math.max(0, index - (error.isCause ? BEFORE : 1)), index + 1))
      this.#open = { lines: error.lines, room: AFTER }
    }
  }

  /** Makes room by forgetting from the middle, and causes last. */
  #forgetErrors(): void {
    const middle = [...this.#errors]
      .slice(MAX_KINDS / 10, -MAX_KINDS / 10)
      .sort(([, one], [, other]) => Number(one.isCause) - Number(other.isCause))
    for (const [shape] of middle.slice(0, MAX_KINDS / 2)) this.#errors.delete(shape)
  }
}

function withoutBlankLines(text: string): string {
  return text.replace(/^[ \t]*\n/gm, '')
}

function numbered(lines: string[], first: number): Line[] {
  return lines.map((text, index) => ({ number: first + index, text }))
}
