import { join } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { unless } from '../errors/expected.ts'
import type { Progress } from '../errors/progress.ts'
import { readRecord, writeRecord } from '../home/records.ts'
import { livenessOf, type Holder } from '../ownership/owner.ts'
import { withLock } from '../ownership/lock.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { makeWorktreeDir, worktreeDir } from '../ownership/folders.ts'
import { whyUnknown } from '../ownership/owners.ts'

/** What has been done to make a worktree usable. */
export interface SetupRecord {
  /** The `.worktreeinclude` whose files have been copied. */
  included?: string
  /** The env files that have been offered to this worktree, so that one that is deleted stays deleted. */
  envFiles: string[]
  /** The steps that have succeeded. */
  steps: Record<string, DoneStep | undefined>
}

export interface DoneStep {
  inputs: string[]
  digest: string
  /** While these paths keep their stamps, the digest needn't be computed again. */
  stamps: Record<string, string>
  /** The folders of installed packages that were there afterwards. */
  installed: string[]
}

/** Writes changes to the record at once, so that they outlast a later failure. */
export type Save = (changes: Partial<SetupRecord>) => void

/** A damaged record only means that the work is done again. */
export function readSetup(worktree: Worktree): SetupRecord {
  const read = (): SetupRecord | undefined => readRecord<SetupRecord>(recordPath(worktree), ['envFiles', 'steps'])
  return unless(['record-damaged'], read) ?? { envFiles: [], steps: {} }
}

/** Runs `work` on the latest record, while no other process is setting this worktree up. */
export function changeSetup(
  worktree: Worktree,
  progress: Progress,
  work: (record: SetupRecord, save: Save) => Promise<void>,
): Promise<void> {
  const turn = join(makeWorktreeDir(worktree), 'setup-turn.json')
  const waiting = (holder: Holder): void => {
    if (livenessOf(holder) !== 'unknown') return progress.waiting(`another command's setup (pid ${holder.pid})`)
    throw new HarnessError({
      code: 'owner-unknown',
      message: `This worktree is being set up by pid ${holder.pid}, which is ${whyUnknown(holder)}`,
      hint: `Wait for it. If that is gone for good, delete ${turn}`,
    })
  }
  return withLock(turn, waiting, () => {
    const record = readSetup(worktree)
    return work(record, (changes) => writeRecord(recordPath(worktree), Object.assign(record, changes)))
  })
}

function recordPath(worktree: Worktree): string {
  return join(worktreeDir(worktree), 'setup.json')
}
