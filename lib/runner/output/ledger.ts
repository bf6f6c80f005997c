import { NO_TESTS, type Finding, type Format, type Report, type Tally } from '../formats/format.ts'
import { NO_COUNTS } from '../verdict.ts'
import { isCertain, OpenRuns, type Quote } from './open-runs.ts'
import { merged, type Run } from './runs.ts'

type Summary = Finding & { kind: 'summary' }

/** What a format has said since its last summary. */
interface Pending {
  tally: Tally
  /** How many tests it said that it would run. */
  plan?: number
  reports: Report[]
  /** Its failures: where the latest is, and the quote that holds them all, if one does. */
  trouble?: { at: number; quote?: Quote }
  fatal?: boolean
  interrupted?: boolean
}

/** A runner whose output stopped short. */
export interface Break {
  format: Format
  /** False if its lines might be another program's. */
  certain: boolean
}

/** What one stream says, once it has ended. */
export interface Account {
  runs: Run[]
  /** The failures of runs that never reached their summary. */
  strays: Report[]
  breaks: Break[]
  /** The runners that may have begun, whatever came after. */
  glimpsed: Format[]
  /** A runner that answered from its cache. */
  replayed?: Format
  hang?: string
}

const MAX_RUNS = 2000

/** Turns one stream's findings into runs, and drops those that a test printed inside another. */
export class Ledger {
  readonly #runs: Run[] = []
  readonly #pending = new Map<Format, Pending>()
  readonly #open = new OpenRuns()
  #latestQuote: Quote = { at: 0, end: 0 }
  #replayed: Format | undefined
  #hang: string | undefined

  /** `report` is what is kept of a failure. */
  add(format: Format, finding: Finding, report?: Report): void {
    const { at } = finding
    const quote = this.#latestQuote.at < at && at < this.#latestQuote.end ? this.#latestQuote : undefined
    if ('end' in finding && finding.end && !quote) this.#latestQuote = { at, end: finding.end }
    const pending = this.#pending.get(format) ?? { tally: {}, reports: [] }
    this.#pending.set(format, pending)
    switch (finding.kind) {
      case 'start':
        return this.#open.announce(format, at, quote)
      case 'progress':
      case 'possible-progress':
        if (!quote) this.#open.noteProgress(format, at, finding.kind === 'progress' ? 'certain' : 'possible')
        return
      case 'plan':
        if (quote) return
        pending.plan = finding.tests
        this.#open.noteProgress(format, at, 'certain')
        return this.#closeIfPlanIsMet(format, at, pending)
      case 'tally':
        for (const key of ['passed', 'failed', 'skipped'] as const) {
          const more = finding.counts[key]
          if (more !== undefined) pending.tally[key] = (pending.tally[key] ?? 0) + more
        }
        return this.#closeIfPlanIsMet(format, at, pending)
      case 'failure':
      case 'trouble':
      case 'interruption':
        if (report) pending.reports.push(report)
        pending.trouble = { at, quote: !pending.trouble || pending.trouble.quote === quote ? quote : undefined }
        if (quote) return
        pending.fatal ||= finding.kind === 'failure' && finding.fatal
        pending.interrupted ||= finding.kind === 'interruption'
        return this.#open.noteTrouble(format)
      case 'replay':
        if (!quote) this.#replayed = format
        return
      case 'hang':
        this.#hang = finding.where
        return
      case 'summary':
        return this.#enter(this.#close(format, finding, pending, quote))
    }
  }

  /** `closedAt` is the offset of the last line that reads like some unknown runner's summary. */
  settle(closedAt: number): Account {
    const lastSummary = this.#runs.at(-1)?.at ?? -1
    const unsummed = [...this.#pending].filter(
      ([format, { trouble }]) => trouble && !trouble.quote && (this.#open.has(format) || trouble.at > lastSummary),
    )
    // pytest tells of an early exit below a summary that looks green.
    const interrupted = unsummed.filter(([, pending]) => pending.interrupted)
    const unfinished = this.#open.unfinished(Math.max(lastSummary, closedAt))
    return {
      runs: this.#runs,
      strays: unsummed.flatMap(([, { reports }]) => reports),
      breaks: [
        ...unfinished.map((run) => ({ format: run.format, certain: isCertain(run) })),
        ...interrupted.map(([format]) => ({ format, certain: true })),
        ...this.#runs.flatMap(({ format, interrupted }) => (interrupted ? { format, certain: true } : [])),
      ],
      glimpsed: [...this.#open.glimpsed],
      replayed: this.#replayed,
      hang: this.#hang,
    }
  }

  #closeIfPlanIsMet(format: Format, at: number, pending: Pending): void {
    if (pending.plan !== Object.values(pending.tally).reduce((sum, tests) => sum + tests, 0)) return
    const counts = { ...NO_TESTS, ...pending.tally }
    this.#enter(this.#close(format, { kind: 'summary', at, counts }, pending, undefined))
  }

  #close(format: Format, summary: Summary, pending: Pending, quote: Quote | undefined): Run {
    const counts = summary.counts && { ...NO_COUNTS, failed: 0, ...pending.tally, ...summary.counts }
    const failing = Boolean(summary.broken || pending.fatal || counts?.failed || counts?.errors)
    // A passing summary leaves the failures pending: a test may have printed it ahead of the real one.
    const kept = failing ? { reports: [] } : { reports: pending.reports, trouble: pending.trouble }
    this.#pending.set(format, { ...kept, tally: {} })
    const trouble = failing ? pending.trouble : undefined
    const open = this.#open.endedBy(format, failing)
    // A real run would have reported its failures, so this may be a test's output in the middle of the open one.
    const isBareClaim = failing && counts !== undefined && !trouble && open?.evidence !== 'announced'
    const start = isBareClaim ? undefined : open
    if (!isBareClaim) this.#open.end(start, failing)
    // A run of no tests shows no progress, so what looked like it was another runner's.
    const isOthers = start?.evidence === 'possible' && !failing && counts?.passed === 0 && !counts.skipped
    const run: Run = {
      format,
      startedAt: isOthers ? undefined : start?.at,
      at: summary.at,
      counts,
      failing,
      interrupted: pending.interrupted,
      backed: trouble !== undefined,
      quoted: quote !== undefined && [start, trouble].every((part) => !part || part.quote === quote),
      reports: failing || pending.interrupted ? pending.reports : [],
    }
    if (!start && summary.announced) this.#reclaimStart(run)
    return run
  }

  /** An earlier summary took this run's start, so one of this run's tests printed that one. */
  #reclaimStart(run: Run): void {
    const taker = this.#runs.findLast(({ format }) => format === run.format)
    if (taker?.startedAt === undefined || (taker.backed && !run.failing)) return
    run.startedAt = taker.startedAt
    run.backed ||= taker.backed
    run.reports = [...taker.reports, ...run.reports]
    taker.quoted = true
  }

  #enter(run: Run): void {
    const runs = this.#runs
    const inner = runs.splice(runs.findLastIndex(({ at }) => at < (run.startedAt ?? Infinity)) + 1)
    // One with a start or a failure of its own may be another command that ran alongside.
    const alongside = ({ quoted, backed, startedAt }: Run): boolean => !quoted && (backed || startedAt !== undefined)
    runs.push(...(run.format.runsOthers ? [] : inner.filter(alongside)), run)
    if (runs.length > MAX_RUNS) runs.unshift(merged(run.format, runs.splice(0, MAX_RUNS / 2)))
  }
}
