import { expecting } from '../errors/expected.ts'
import { folderStamp, isSameStamp } from '../process/folder-stamp.ts'
import { isInPlace, isListed } from './whereabouts.ts'
import type { Worktree } from './worktree.ts'

/** Whether git no longer lists the worktree. A missing repository or a git error is not proof. */
export async function wasRemoved(worktree: Worktree): Promise<boolean> {
  if (!worktree.git || !isUnlisted(worktree)) return false
  const { listWorktrees } = await import('./git.ts')
  return (await listWorktrees(worktree.git.commonDir).catch(expecting(['git']))) !== undefined
}

/** The same from git's folders alone, which is quick, and enough to tell that it was not removed. */
export function isUnlisted(worktree: Worktree): boolean {
  const { git } = worktree
  if (!git || git.dir === git.commonDir || isInPlace(worktree) || isListed(worktree)) return false
  return isSameStamp(git.commonStamp, folderStamp(git.commonDir))
}
