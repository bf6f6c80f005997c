import { statSync } from 'node:fs'
import { join } from 'node:path'
import { factsOf, HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { entriesOf, homePath, removeTree } from '../../home/paths.ts'
import type { Holder } from '../../ownership/holder.ts'
import { withLock } from '../../ownership/lock.ts'
import { releaseResources } from '../../ownership/release.ts'
import { digest } from '../../worktree/identity.ts'
import type { Worktree } from '../../worktree/worktree.ts'

/** A folder without it is no snapshot. */
export const SNAPSHOT_RECORD = 'snapshot.json'

const KEPT_PER_REPOSITORY = 12
const KEPT_DAYS = 30

/** The folder of one repository's snapshots, or of all. */
export function snapshotsDir(worktree?: Worktree): string {
  return worktree ? homePath('snapshots', digest(worktree.git?.commonDir ?? worktree.root, 12)) : homePath('snapshots')
}

/** Deletes one repository's snapshots, or all. Returns why some must wait for a later sweep. */
export async function purgeSnapshots(worktree?: Worktree): Promise<string[]> {
  const pending: string[] = []
  for (const folder of worktree ? [snapshotsDir(worktree)] : entriesOf(snapshotsDir())) {
    for (const dir of snapshotsIn(folder))
      await discardIfIdle(dir).catch((error) => pending.push(factsOf(error).message))
    if (pending.length === 0) removeTree(folder)
  }
  if (!worktree && pending.length === 0) removeTree(snapshotsDir())
  return pending
}

/** Drops the least recently used snapshots in `own`, and any repository's that have long been idle. */
export async function evictSnapshots(own: string): Promise<void> {
  for (const folder of entriesOf(snapshotsDir())) {
    const newestFirst = snapshotsIn(folder)
      .map((dir) => ({ dir, used: statSync(dir, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
      .toSorted((a, b) => b.used - a.used)
    for (const [rank, { dir, used }] of newestFirst.entries()) {
      const stays = Date.now() - used < KEPT_DAYS * 86_400_000 && (folder !== own || rank < KEPT_PER_REPOSITORY)
      if (!stays) await discardIfIdle(dir).catch(expecting(['busy', 'unreachable']))
    }
  }
}

/** Deletes a snapshot, with its templates on a server. While that is out of reach, their records stay. */
export async function discardSnapshot(dir: string): Promise<void> {
  removeTree(join(dir, SNAPSHOT_RECORD))
  const [pending] = await releaseResources(dir, () => true)
  if (pending) throw new HarnessError({ code: 'unreachable', message: `Could not release ${pending}` })
  removeTree(dir)
}

/** A snapshot that is being built has only a lock file so far; count it too. */
function snapshotsIn(folder: string): string[] {
  return [...new Set(entriesOf(folder).map((entry) => entry.replace(/\.[^/]*$/, '')))]
}

function discardIfIdle(dir: string): Promise<void> {
  const busy = ({ pid }: Holder): never => {
    throw new HarnessError({ code: 'busy', message: `pid ${pid} is using a snapshot` })
  }
  return withLock(`${dir}.turn`, busy, () => discardSnapshot(dir))
}
