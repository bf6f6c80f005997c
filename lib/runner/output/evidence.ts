import type { Format, Report } from '../formats/format.ts'
import { NO_COUNTS, type Counts } from '../verdict.ts'
import type { Break } from './ledger.ts'
import type { Output } from './read.ts'
import { isBareClaim, sumCounts, type Run } from './runs.ts'

/** What a run's output, and its JUnit reports, show to have happened. */
export interface Evidence {
  runs: Run[]
  counts: Counts
  /** Whether any run failed. */
  failing: boolean
  reports: (Report & { label: string })[]
  breaks: Break[]
}

/** What JUnit reports say, and which runners' own output they replace. */
export interface Reported {
  counts: Counts
  reports: Report[]
  replaces: (format: Format) => boolean
}

/**
 * Every summary counts, unless it lies inside another run's output. The ledgers have dropped those that lie between a
 * run's start and its summary. `sole` is the runner that the command starts, if it does nothing else and exits 0.
 */
export function evidenceIn({ accounts }: Output, sole: Format | undefined, reported?: Reported): Evidence {
  const all = accounts.flatMap(({ label, runs }) => runs.map((run) => ({ ...run, label })))
  // Then all the output is that runner's, even what comes after its summary, as buffered output does.
  const host = all.some((run) => run.format === sole && !isBareClaim(run)) ? sole : undefined
  const isOwn = ({ format }: { format: Format }): boolean => !host || format === host
  const own = all.filter((run) => !run.failing || isOwn(run))
  const isExplained = own.some((run) => run.failing && !isBareClaim(run))
  const hasUnlabelled = own.some(({ label }) => !label)
  // A bare claim adds nothing to a run that is red anyway. With a label, it is the unlabelled run's test's output.
  const believed = own.filter((run) => !isBareClaim(run) || !(isExplained || (run.label && hasUnlabelled)))

  const replaced = believed.filter(({ format }) => reported?.replaces(format))
  // A report with fewer tests than the output shows is of only a part of the run.
  const report = reported && sizeOf(reported.counts) >= sizeOf(sumCounts(replaced)) ? reported : undefined
  const counted = believed.filter((run) => !report || !replaced.includes(run))
  const detailed = reported?.reports.length && report ? counted : believed
  const fromReport = report || !isExplained ? (reported?.reports ?? []) : []
  return {
    runs: believed,
    counts: sumCounts([...counted, ...(report ? [report] : [])]) ?? NO_COUNTS,
    failing: believed.some((run) => run.failing) || Boolean(reported?.reports.length),
    reports: [
      ...detailed.flatMap(({ reports, label }) => reports.map((one) => ({ ...one, label }))),
      ...accounts.flatMap(({ strays, label }) => (report ? [] : strays.map((one) => ({ ...one, label })))),
      ...fromReport.map((one) => ({ ...one, label: '' })),
    ],
    breaks: accounts.flatMap(({ breaks }) => breaks).filter(isOwn),
  }
}

function sizeOf({ passed, failed }: Counts = NO_COUNTS): number {
  return (passed ?? 0) + (failed ?? 0)
}
