export interface Counts {
  /** Each of these three is null where the output doesn't state it. */
  passed: number | null
  failed: number | null
  skipped: number | null
  /** Tests that passed only on a retry. */
  flaky: number
  /** Faults outside any test, such as a file that didn't load. */
  errors: number
}

export const NO_COUNTS: Counts = { passed: null, failed: null, skipped: null, flaky: 0, errors: 0 }

export interface FailedTest {
  name: string
  /** `file:line`, from the worktree's root where the runner allows. */
  place: string | null
  /** The branch whose commit, at the base of this one, failed this test in the same way. */
  alsoFailsOn?: string
}

export interface Failure extends FailedTest {
  message: string
  /** What the test itself printed. */
  output: string
  /** Other tests that failed with the same message. */
  alike: FailedTest[]
  /** How many failed this way: this one, `alike`, and any that are not listed. */
  count: number
}

/** What `harness test --json` prints. */
export interface Verdict extends Counts {
  /** Null when the command only listed tests or printed its help. */
  verdict: 'passed' | 'failed' | 'timeout' | null
  exitCode: number
  /** Why it is red, where the counts don't say. */
  reason: string | null
  hint: string | null
  failures: Failure[]
  /** Further failures, whose messages didn't fit. */
  undetailed: FailedTest[]
  /** Failures that are only in the log. */
  omitted: number
  /** Lines of the log that explain what `failures` doesn't. */
  excerpt: string
  /** The errors that the stack's services logged while the tests ran. */
  serviceErrors: { service: string; text: string }[]
  /** A file with all that those services logged meanwhile. */
  serviceLog: string | null
  /** What differs from harness.approved.json. */
  unapproved: string[]
  /** Processes that outlived the command, and were ended. */
  leaked: number
  /** Their commands and pids. */
  leaks: string[]
  seconds: number
  /** Null for the default one. */
  suite: string | null
  /** With its arguments. Null if the run didn't get so far. */
  command: string | null
  /** In epoch milliseconds. */
  startedAt: number
  log: string
}

export const NOTHING_TO_SHOW = {
  reason: null,
  hint: null,
  failures: [],
  undetailed: [],
  omitted: 0,
  excerpt: '',
  serviceErrors: [],
  serviceLog: null,
  unapproved: [],
  leaks: [],
} satisfies Partial<Verdict>

/** A red verdict that says no more than its reason. */
export function redVerdict(facts: Pick<Verdict, 'reason' | 'suite' | 'startedAt' | 'log'> & Partial<Verdict>): Verdict {
  const run = { command: null, leaked: 0, seconds: 0 }
  return { verdict: 'failed', exitCode: 1, ...NO_COUNTS, ...NOTHING_TO_SHOW, ...run, ...facts }
}

/** The test that a failure is shown for, and those that failed alike. */
export function testsOf({ name, place, alsoFailsOn, alike }: Failure): FailedTest[] {
  return [{ name, place, alsoFailsOn }, ...alike]
}
