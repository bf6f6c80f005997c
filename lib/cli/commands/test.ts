import { isatty } from 'node:tty'
import { HarnessError } from '../../errors/error.ts'
import { awaitLastRun, changesAfter, endOf } from '../../runner/last.ts'
import { runTests, type TestRequest } from '../../runner/run-tests.ts'
import { findWorktree, type Worktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { withProgress } from '../progress.ts'
import { printLastVerdict, printVerdict } from '../verdict-text.ts'

type Flags = JsonFlag & Pick<TestRequest, 'suite' | 'run' | 'timeout'> & { last?: boolean; verbose?: boolean }

/** Seconds between lines of progress where there is no terminal. */
const QUIET_INTERVAL = 30
/** The exit code of `--last` when files have changed since the run. */
const STALE = 3

export async function run(given: string[], { json, last, verbose, ...flags }: Flags): Promise<void> {
  // If the reader of a pipe leaves early, this process ends before it has a verdict, and that is not green.
  process.exitCode = 1
  const worktree = findWorktree()
  if (last) return repeatLast(worktree, json)
  const echo = verbose ? (json ? process.stderr : process.stdout) : undefined
  const request = { ...flags, args: withoutSeparator(given), echo, live: isatty(2) }
  const verdict = await withProgress((progress) => runTests(worktree, request, progress), QUIET_INTERVAL)
  process.exitCode = verdict.exitCode
  printVerdict(verdict, json)
}

async function repeatLast(worktree: Worktree, json: boolean | undefined): Promise<void> {
  const last = await withProgress((progress) => {
    progress.waiting('the run in progress')
    return awaitLastRun(worktree)
  }, QUIET_INTERVAL)
  if (!last) {
    throw new HarnessError({ code: 'no-run', message: 'No tests have run in this worktree', hint: 'Run harness test' })
  }
  const { verdict } = last
  const changed = await changesAfter(worktree.root, last)
  const exitCode = changed.length > 0 ? STALE : verdict.exitCode
  process.exitCode = exitCode
  printLastVerdict({ ...verdict, exitCode }, { ageSeconds: (Date.now() - endOf(last)) / 1000, changed }, json)
}

/** Removes the first `--`, which Commander leaves in when an unknown option came before it. */
function withoutSeparator(args: string[]): string[] {
  const separators = (list: string[]): number => list.filter((arg) => arg === '--').length
  const kept = separators(args) > 0 && separators(args) === separators(process.argv)
  return kept ? args.toSpliced(args.indexOf('--'), 1) : args
}
