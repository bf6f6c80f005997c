import { statSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import type { Progress } from '../errors/progress.ts'
import { readRecord, writeRecord } from '../home/records.ts'
import { makeWorktreeDir, worktreeDir, writableWorktreeDir } from '../ownership/folders.ts'
import type { Holder } from '../ownership/holder.ts'
import { withLock } from '../ownership/lock.ts'
import type { Worktree } from '../worktree/worktree.ts'

const FILE = 'setup.json'

/** What has been done to make a worktree usable. */
export interface SetupRecord {
  /** The `.worktreeinclude` whose files have been copied. */
  included?: string
  /** The env files that have been offered to this worktree, so that one that is deleted stays deleted. */
  envFiles: string[]
  /** `null` for a step that was begun and didn't succeed, or has been undone since. */
  steps: Record<string, DoneStep | null | undefined>
}

export interface DoneStep {
  inputs: string[]
  digest: string
  /** While these paths keep their stamps, the digest needn't be computed again. */
  stamps: Record<string, string>
  /** The folders of installed packages that were there afterwards. */
  installed: string[]
  /** A sandbox took it as done without running it, which counts only in a sandbox. */
  assumed?: boolean
}

/** Writes changes to the record at once, so that they outlast a later failure. */
export type Save = (changes: Partial<SetupRecord>) => void

/** What was done outside counts in a sandbox too, which keeps its own record in the substitute home. */
export function readSetup(worktree: Worktree): SetupRecord {
  const paths = new Set([worktreeDir(worktree), writableWorktreeDir(worktree)].map((dir) => join(dir, FILE)))
  const [oldest, newest] = [...paths]
    .map((path) => ({ path, time: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .toSorted((a, b) => a.time - b.time)
    // A damaged record only means that the work is done again.
    .map(({ path }) => unless(['record-damaged'], () => readRecord<SetupRecord>(path, ['envFiles', 'steps'])))
  return newest ?? oldest ?? { envFiles: [], steps: {} }
}

/** Runs `work` on the latest record, while no other process is setting this worktree up. */
export function changeSetup(
  worktree: Worktree,
  progress: Progress,
  work: (record: SetupRecord, save: Save) => Promise<void>,
): Promise<void> {
  const dir = makeWorktreeDir(worktree)
  const waiting = ({ pid }: Holder): void => progress.waiting(`another command's setup (pid ${pid})`)
  return withLock(join(dir, 'setup-turn.json'), waiting, () => {
    const record = readSetup(worktree)
    return work(record, (changes) => writeRecord(join(dir, FILE), Object.assign(record, changes)))
  })
}
