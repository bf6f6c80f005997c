import { detached } from '../../errors/plain-text.ts'
import type { Report } from '../formats/format.ts'
import { FORMATS } from '../formats/formats.ts'
import { CLOSING } from './common-words.ts'
import { Ledger, type Account } from './ledger.ts'
import { literal } from './text.ts'
import { Unclaimed, type Stretch } from './unclaimed.ts'

/** Characters of context on each side of the text that is being read. */
const BEHIND = 32 * 1024
const AHEAD = 128 * 1024
const MAX_OUTPUT = 4000
/** One pass that rules out most of a large log. A small one is read before this is compiled. */
const ANY_SIGN = new RegExp(FORMATS.flatMap(({ signs }) => signs.map(literal)).join('|'))

/** What all the streams of one log may still keep, in characters. */
export interface Allowance {
  reports: number
  outputs: number
  /** Failures that came after `reports` ran out. */
  dropped: number
}

/** One command's share of a log. Formats read it in overlapping windows, so no log is ever in memory whole. */
export class Stream {
  readonly #ledger = new Ledger()
  readonly #unclaimed = new Unclaimed()
  readonly #allowance: Allowance
  /** The latest tests' output, by name. */
  readonly #outputs = new Map<string, string>()
  #fresh = ''
  /** It begins with a newline, so that a sign can ask for the start of a line. */
  #text = '\n'
  /** Where in `#text` two or more blank lines were. */
  #gaps: number[] = []
  /** The blank lines since the last other one. */
  #blanks = 0
  /** Where `#text` begins in the stream, and how much of it has been read. */
  #offset = 0
  #done = 0

  constructor(allowance: Allowance) {
    this.#allowance = allowance
  }

  append(lines: string): void {
    this.#fresh += lines
  }

  /** Reads what has been appended, except for the end, which may belong with lines that are still to come. */
  read(): void {
    this.#takeFresh()
    const limit = Math.max(this.#done, lineStart(this.#text, this.#text.length - AHEAD))
    this.#readUpTo(limit)
    const kept = lineStart(this.#text, limit - BEHIND)
    this.#unclaimed.skim(this.#offset, this.#text.slice(0, kept))
    this.#text = detached(this.#text.slice(kept))
    this.#gaps = this.#gaps.flatMap((gap) => (gap < kept ? [] : gap - kept))
    this.#offset += kept
    this.#done = limit - kept
  }

  noteOverflow(): void {
    this.#takeFresh()
    this.#unclaimed.noteOverflow(this.#offset + this.#text.length)
  }

  end(): Account & Record<'unclaimed' | 'afterOverflows', () => Stretch[]> {
    this.#takeFresh()
    this.#readUpTo(this.#text.length)
    const closing = [...this.#text.matchAll(CLOSING)].at(-1)
    const account = this.#ledger.settle(closing ? this.#offset + closing.index : -1)
    this.#unclaimed.keep(this.#offset, this.#text)
    return {
      ...account,
      unclaimed: () => this.#unclaimed.around(account.runs),
      afterOverflows: () => this.#unclaimed.afterOverflows(account.runs),
    }
  }

  /** pnpm drops blank lines, so formats get none, and may not depend on them. */
  #takeFresh(): void {
    let removed = 0
    let endsBlank = false
    const text = this.#fresh.replace(/^(?:[ \t]*\n)+/gm, (blank: string, at: number) => {
      this.#blanks = (at === 0 ? this.#blanks : 0) + blank.split('\n').length - 1
      if (this.#blanks >= 2) this.#gaps.push(this.#text.length + at - removed)
      removed += blank.length
      endsBlank = at + blank.length === this.#fresh.length
      return ''
    })
    if (text && !endsBlank) this.#blanks = 0
    this.#text += text
    this.#fresh = ''
  }

  #readUpTo(limit: number): void {
    const text = this.#text
    const candidates = limit > this.#done && (text.length < AHEAD || ANY_SIGN.test(text)) ? FORMATS : []
    const found = candidates
      .filter(({ signs }) => signs.some((sign) => text.includes(sign)))
      .flatMap((format) => Array.from(format.read(text, this.#gaps), (finding) => ({ format, finding })))
      .filter(({ finding }) => finding.at >= this.#done && finding.at < limit)
      .sort((one, other) => one.finding.at - other.finding.at)
    for (const { format, finding } of found) {
      finding.at += this.#offset
      if ('end' in finding && finding.end) finding.end += this.#offset
      if (finding.kind === 'output') this.#remember(finding.name, finding.body)
      this.#ledger.add(format, finding, finding.kind === 'failure' ? this.#keep(finding) : undefined)
    }
  }

  #remember(name: string, body: string): void {
    const earlier = this.#outputs.get(name) ?? ''
    const output = (earlier + body).slice(-MAX_OUTPUT)
    this.#outputs.set(detached(name), detached(output))
    this.#allowance.outputs -= output.length - earlier.length + (earlier ? 0 : 200)
    if (this.#allowance.outputs > 0) return
    for (const [oldest, text] of [...this.#outputs].slice(0, Math.ceil(this.#outputs.size / 2))) {
      this.#outputs.delete(oldest)
      this.#allowance.outputs += text.length + 200
    }
  }

  #keep({ name, place, body, output = this.#outputs.get(name) }: Report): Report | undefined {
    if (this.#allowance.reports < 0) {
      this.#allowance.dropped++
      return undefined
    }
    this.#allowance.reports -= body.length + (output?.length ?? 0) + 200
    return detached({ name, place, body, output })
  }
}

function lineStart(text: string, at: number): number {
  return at > 0 ? text.lastIndexOf('\n', at - 1) + 1 : 0
}
