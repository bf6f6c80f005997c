import { rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { entriesOf, privateDir } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { livenessOf, thisProcess, type Holder } from '../ownership/owner.ts'
import { until } from '../process/until.ts'
import { makeWorktreeDir, worktreeDir } from '../ownership/folders.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { redVerdict, type Verdict } from './verdict.ts'

const KEPT_RUNS = 5
/** Bytes of earlier logs that a new run leaves in place. */
const KEPT_BYTES = 100e6

/** One run in a worktree's `tests` folder. Its record lies beside its log. */
export interface Entry {
  holder: Holder
  about: Pick<Verdict, 'suite' | 'startedAt' | 'log'>
  verdict?: Verdict
}

/** The verdict of the latest run that is over. */
export function lastVerdict(worktree: Pick<Worktree, 'id'>): Verdict | undefined {
  return testRuns(worktree).map(verdictOf).find(Boolean)
}

/** The latest run's verdict, once it has one. */
export async function awaitLastVerdict(worktree: Worktree): Promise<Verdict | undefined> {
  const { verdict } = await until(() => {
    const [latest] = testRuns(worktree)
    if (!latest) return { verdict: undefined }
    const found = verdictOf(latest)
    return found && { verdict: found }
  })
  return verdict
}

/** Records that a run has begun, so that an earlier green never speaks for it, and deletes old runs. */
export function beginEntry(worktree: Worktree, suite: string | null): Entry {
  makeWorktreeDir(worktree)
  const dir = privateDir(testsDir(worktree))
  let bytes = 0
  for (const [index, entry] of entries(worktree).entries()) {
    bytes += statSync(entry.about.log, { throwIfNoEntry: false })?.size ?? 0
    if (index + 1 < KEPT_RUNS && bytes <= KEPT_BYTES) continue
    if (!entry.verdict && livenessOf(entry.holder) !== 'dead') continue
    for (const file of [entry.about.log, recordPath(entry)]) rmSync(file, { force: true })
  }
  const startedAt = Date.now()
  const log = join(dir, `${startedAt.toString(36)}-${process.pid}.log`)
  const entry = { holder: thisProcess(), about: { suite, startedAt, log } }
  writeRecord(recordPath(entry), entry)
  return entry
}

export function finishEntry(entry: Entry, verdict: Verdict): void {
  // The folder is gone if the tests themselves purged this worktree's data.
  unless(['ENOENT'], () => writeRecord(recordPath(entry), { ...entry, verdict }))
}

function verdictOf(entry: Entry): Verdict | undefined {
  const { holder, about, verdict } = entry
  if (verdict || livenessOf(holder) === 'alive') return verdict
  // It may have finished since it was read.
  return read(recordPath(entry))?.verdict ?? redVerdict({ reason: 'The run never finished', ...about })
}

/** Without the runs that only listed tests. */
function testRuns(worktree: Pick<Worktree, 'id'>): Entry[] {
  return entries(worktree).filter(({ verdict }) => verdict?.verdict !== null)
}

/** Newest first. */
function entries(worktree: Pick<Worktree, 'id'>): Entry[] {
  return entriesOf(testsDir(worktree))
    .flatMap((file) => (file.endsWith('.log.json') && read(file)) || [])
    .toSorted((one, other) => other.about.startedAt - one.about.startedAt)
}

function read(file: string): Entry | undefined {
  return unless(UNREADABLE, () => readRecord<Entry>(file, ['holder', 'about']))
}

function recordPath({ about }: Entry): string {
  return `${about.log}.json`
}

function testsDir(worktree: Pick<Worktree, 'id'>): string {
  return join(worktreeDir(worktree), 'tests')
}
