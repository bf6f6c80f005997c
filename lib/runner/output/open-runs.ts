import { dots } from '../formats/dots.ts'
import type { Format } from '../formats/format.ts'

/** A stretch that a runner shows as one test's output or failure. */
export interface Quote {
  at: number
  end: number
}

/** A run that has begun, and has no summary yet. */
export interface OpenRun {
  format: Format
  at: number
  /** Where it last showed progress. */
  latest: number
  /** `announced`: it said that it began. `possible`: its lines might be another program's. */
  evidence: 'announced' | 'certain' | 'possible'
  /** Whether it has reported a failure. */
  troubled?: boolean
  quote?: Quote
}

const MAX_NESTING = 50

/** The runs that are under way at one point of a log, outermost first. */
export class OpenRuns {
  /** Every runner that has shown possible progress. */
  readonly glimpsed: Set<Format> = new Set()
  #runs: OpenRun[] = []

  announce(format: Format, at: number, quote: Quote | undefined): void {
    const others = this.#runs.filter((run) => run.format !== format || run.evidence !== 'possible')
    this.#runs = [...others.slice(-MAX_NESTING), { format, at, latest: at, evidence: 'announced', quote }]
  }

  noteProgress(format: Format, at: number, evidence: 'certain' | 'possible'): void {
    if (evidence === 'possible') this.glimpsed.add(format)
    const run = this.#innermost(format)
    if (!run) this.#runs.push({ format, at, latest: at, evidence })
    else Object.assign(run, { latest: at, evidence: run.evidence === 'possible' ? evidence : run.evidence })
  }

  noteTrouble(format: Format): void {
    const run = this.#innermost(format)
    if (run) run.troubled = true
  }

  /** The run that a summary of this format would end. Dots with a failure among them lead to no passing summary. */
  endedBy(format: Format, failing: boolean): OpenRun | undefined {
    const line = format.printsDots ? this.#innermost(dots) : undefined
    const candidates = [this.#innermost(format), line?.troubled && !failing ? undefined : line]
    return this.#runs.find((run) => candidates.includes(run))
  }

  /** Ends a run, and those that its tests began. Lines that only looked like another runner's are now explained. */
  end(ended: OpenRun | undefined, failing: boolean): void {
    const outer = ended ? this.#runs.slice(0, this.#runs.indexOf(ended)) : this.#runs
    this.#runs = outer.filter(({ evidence, troubled }) => evidence !== 'possible' || (troubled && !failing))
  }

  has(format: Format): boolean {
    return this.#innermost(format) !== undefined
  }

  /** Those still open at the log's end. A possible one is explained by a summary or a closing line below it. */
  unfinished(explainedUpTo: number): OpenRun[] {
    return this.#runs.filter((run) => !run.quote && (isCertain(run) || run.latest > explainedUpTo))
  }

  #innermost(format: Format): OpenRun | undefined {
    return this.#runs.findLast((run) => run.format === format)
  }
}

export function isCertain({ evidence, troubled = false }: OpenRun): boolean {
  return evidence !== 'possible' || troubled
}
