import type { Format, Report } from '../formats/format.ts'
import type { Counts } from '../verdict.ts'

/** One runner's run, up to its summary. */
export interface Run {
  format: Format
  /** Where it began, if the runner said so. */
  startedAt?: number
  at: number
  /** Absent when it stopped before any test. */
  counts?: Counts
  failing: boolean
  /** Whether the runner says that it was cut short. */
  interrupted?: boolean
  /** Whether the runner also reported a failure of its own, as a real one that fails does. */
  backed: boolean
  /** Whether all of it lies in one test's output. */
  quoted: boolean
  reports: Report[]
}

/** Whether it claims failures with nothing to back them. */
export function isBareClaim({ failing, backed, startedAt }: Run): boolean {
  return failing && !backed && startedAt === undefined
}

export function sumCounts(runs: Pick<Run, 'counts'>[]): Counts | undefined {
  const all = runs.flatMap(({ counts }) => counts ?? [])
  if (all.length === 0) return undefined
  const sum = (key: keyof Counts): number => all.reduce((total, counts) => total + (counts[key] ?? 0), 0)
  const stated = (key: keyof Counts): number | null => (all.some((counts) => counts[key] === null) ? null : sum(key))
  const [passed, failed, skipped] = [stated('passed'), stated('failed'), stated('skipped')]
  return { passed, failed, skipped, flaky: sum('flaky'), errors: sum('errors') }
}

/** Many old runs as one, so that memory stays bounded. */
export function merged(format: Format, runs: Run[]): Run {
  const failing = runs.some((run) => run.failing)
  const reports = runs.flatMap((run) => run.reports)
  const interrupted = runs.some((run) => run.interrupted)
  return { format, at: -1, counts: sumCounts(runs), failing, interrupted, backed: failing, quoted: false, reports }
}
