import { detached } from '../../errors/plain-text.ts'
import type { Run } from './runs.ts'

/** Lines with no known runner's run among them. */
export interface Stretch {
  lines: string[]
  /** Whether they may be what the tests of the run before them printed. */
  mayBeLate?: boolean
}

/** What may be an unknown runner's count of failures. It begins with a fixed word, which keeps the search fast. */
const FAILURES =
  /fail(?:(?<=(?:[1-9]\d* (?:\w+ ){0,4}|tests |result: )fail)|\w*\W{1,9}[1-9])|passed(?<=^ {2}passed):|unsuccessful$/gim
/** Characters kept on each side of one. */
const CONTEXT = 300
const MAX_PIECES = { window: 20, stream: 500 }
const MAX_OVERFLOWS = 100

/** The text that no known runner accounts for: the end of a stream, and the earlier lines that may count failures. */
export class Unclaimed {
  readonly #pieces: { at: number; text: string }[] = []
  readonly #overflows: number[] = []

  /** Keeps a little of a text that is about to be dropped, which begins at this offset. */
  skim(offset: number, text: string): void {
    let kept = 0
    for (const { index } of [...text.matchAll(FAILURES)].slice(-MAX_PIECES.window)) {
      const from = Math.max(kept, text.lastIndexOf('\n', index - CONTEXT) + 1)
      kept = text.indexOf('\n', index + CONTEXT) + 1 || text.length
      this.keep(offset + from, detached(text.slice(from, kept)))
    }
  }

  keep(at: number, text: string): void {
    if (this.#pieces.push({ at, text }) > MAX_PIECES.stream) this.#pieces.splice(MAX_PIECES.stream / 2, 1)
  }

  noteOverflow(at: number): void {
    if (this.#overflows.length < MAX_OVERFLOWS) this.#overflows.push(at)
  }

  /** What lies before, between and after these runs. */
  around(runs: Run[]): Stretch[] {
    return [undefined, ...runs].map((run, index) => ({
      // The first line is that run's summary.
      lines: this.#lines(run?.at ?? 0, startOf(runs[index])).slice(run && this.#holds(run.at) ? 1 : 0),
      mayBeLate: run?.format.printsLate,
    }))
  }

  /** For each place outside these runs where output may have been dropped, what follows it until the next one begins. */
  afterOverflows(runs: Run[]): Stretch[] {
    return this.#overflows.flatMap((at) => {
      const end = startOf(runs.find((run) => run.at >= at))
      return end < at ? [] : { lines: this.#lines(at, end) }
    })
  }

  #holds(offset: number): boolean {
    return this.#pieces.some(({ at, text }) => at <= offset && offset < at + text.length)
  }

  #lines(from: number, to: number): string[] {
    const parts = this.#pieces.map(({ at, text }) => text.slice(Math.max(0, from - at), Math.max(0, to - at)))
    return parts.join('').split('\n')
  }
}

function startOf(run: Run | undefined): number {
  return run ? (run.startedAt ?? run.at) : Infinity
}
