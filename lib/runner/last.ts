import { rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, privateDir } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { makeWorktreeDir, worktreeDir, writableWorktreeDir } from '../ownership/folders.ts'
import { livenessOf, thisProcess, type Holder } from '../ownership/holder.ts'
import { openLifeline } from '../ownership/lifeline.ts'
import { until } from '../process/until.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { changesSince, type SeenFiles } from './files/state.ts'
import { redVerdict, type Verdict } from './verdict.ts'

const KEPT_RUNS = 5
/** Bytes of earlier logs that a new run leaves in place. */
const KEPT_BYTES = 100e6

export interface Conclusion {
  verdict: Verdict
  /** The files that it is the verdict on, if the run got as far as the tests. */
  files?: SeenFiles
}

/** One run in a worktree's `tests` folder. Its record lies beside its log. */
export interface Entry extends Partial<Conclusion> {
  holder: Holder
  about: Pick<Verdict, 'suite' | 'startedAt' | 'log'>
  /** Lets go of the lifeline, in the process that runs the tests. */
  release?: () => void
}

/** The conclusion of the latest run that is over. */
export function lastConclusion(worktree: Pick<Worktree, 'id'>): Conclusion | undefined {
  return testRuns(worktree).map(conclusionOf).find(Boolean)
}

/** When a run ended, in epoch milliseconds. */
export function endOf({ verdict, files }: Conclusion): number {
  return files?.span.to ?? verdict.startedAt + verdict.seconds * 1000
}

/** The paths that differ from those that a run saw. With any, its verdict is out of date. */
export async function changesAfter(root: string, run: Conclusion): Promise<string[]> {
  const { verdict, files } = run
  // A red verdict with no record of its files, as of a run that couldn't start, misleads nobody.
  if (!files && verdict.verdict !== 'passed') return []
  return changesSince(root, files ?? { span: { from: verdict.startedAt, to: endOf(run) } })
}

/** The latest run's conclusion, once it has one. */
export async function awaitLastRun(worktree: Worktree): Promise<Conclusion | undefined> {
  const { conclusion } = await until(() => {
    const [latest] = testRuns(worktree)
    if (!latest) return { conclusion: undefined }
    const found = conclusionOf(latest)
    return found && { conclusion: found }
  })
  return conclusion
}

/** Records that a run has begun, so that an earlier green never speaks for it, and deletes old runs. */
export function beginEntry(worktree: Worktree, suite: string | null): Entry {
  const dir = privateDir(makeWorktreeDir(worktree), 'tests')
  let bytes = 0
  for (const [index, entry] of entriesIn([dir]).entries()) {
    bytes += statSync(entry.about.log, { throwIfNoEntry: false })?.size ?? 0
    if (index + 1 < KEPT_RUNS && bytes <= KEPT_BYTES) continue
    if (!entry.verdict && livenessOf(entry.holder) !== 'dead') continue
    for (const file of [entry.about.log, serviceLogOf(entry.about.log), recordPath(entry), lifelinePath(entry)])
      rmSync(file, { force: true })
  }
  const startedAt = Date.now()
  const log = join(dir, `${startedAt.toString(36)}-${newNonce().slice(0, 4)}.log`)
  const about = { suite, startedAt, log }
  const lifeline = openLifeline(lifelinePath({ about }))
  const entry = { holder: { ...thisProcess(), lifeline: lifeline.path }, about, release: lifeline.remove }
  writeRecord(recordPath(entry), entry)
  return entry
}

export function finishEntry(entry: Entry, conclusion: Conclusion): void {
  // The folder is gone if the tests themselves purged this worktree's data.
  unless(['ENOENT'], () => writeRecord(recordPath(entry), { ...entry, ...conclusion }))
  entry.release?.()
}

export function serviceLogOf(log: string): string {
  return log.replace(/\.log$/, '.services.log')
}

function conclusionOf(entry: Entry): Conclusion | undefined {
  if (!entry.verdict && livenessOf(entry.holder) === 'alive') return undefined
  // It may have finished since it was read.
  const { verdict, files } = entry.verdict ? entry : (read(recordPath(entry)) ?? entry)
  // An earlier version's verdict lacks the newer fields.
  const defaults = redVerdict({ reason: 'The run never finished', ...entry.about })
  return { verdict: { ...defaults, ...verdict }, files }
}

/** Without the runs that only listed tests. */
function testRuns(worktree: Pick<Worktree, 'id'>): Entry[] {
  // A sandbox sees the runs outside it as well as its own.
  const dirs = new Set([worktreeDir(worktree), writableWorktreeDir(worktree)].map((dir) => join(dir, 'tests')))
  return entriesIn([...dirs]).filter(({ verdict }) => verdict?.verdict !== null)
}

/** Newest first. */
function entriesIn(dirs: string[]): Entry[] {
  return dirs
    .flatMap(entriesOf)
    .flatMap((file) => (file.endsWith('.log.json') && read(file)) || [])
    .toSorted((one, other) => other.about.startedAt - one.about.startedAt)
}

function read(file: string): Entry | undefined {
  return unless(UNREADABLE, () => readRecord<Entry>(file, ['holder', 'about']))
}

function recordPath({ about }: Entry): string {
  return `${about.log}.json`
}

function lifelinePath({ about }: Pick<Entry, 'about'>): string {
  return `${about.log}.lifeline`
}
