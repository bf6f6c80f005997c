import { existsSync, readFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { folderStamp, isSameStamp } from '../process/folder-stamp.ts'
import type { Worktree } from './worktree.ts'

/** Milliseconds between looks. Polling needs none of the user's scarce inotify instances. */
export const WATCH_INTERVAL = 1000

/** Whether the worktree is still at the path where it was found. */
export function isInPlace({ root, rootStamp, git }: Worktree): boolean {
  return isSameStamp(rootStamp, folderStamp(root)) && (!git || existsSync(join(root, '.git')))
}

/** The worktree's folder now, even after `git worktree move`; none once it is gone. */
export function currentRoot(worktree: Worktree): string | undefined {
  if (isInPlace(worktree)) return worktree.root
  if (!worktree.git) return undefined
  const { dir } = worktree.git
  const pointer = unless(MISSING, () => readFileSync(join(dir, 'gitdir'), 'utf8'))
  const root = pointer && dirname(resolve(dir, pointer.trimEnd()))
  return root && isInPlace({ ...worktree, root }) ? root : undefined
}

/** Whether git still has a linked worktree in its list, which is the folders under `.git/worktrees`. */
export function isListed({ git }: Worktree): boolean {
  // The stamp sees through a new worktree that took over the name.
  return git !== undefined && git.dir !== git.commonDir && isSameStamp(git.dirStamp, folderStamp(git.dir))
}

export function sameRepository(one: Worktree, other: Worktree): boolean {
  if (!one.git || !other.git) return one.id === other.id
  // The stamp follows a repository that has been moved, but tells nothing without a birth time.
  const { commonDir, commonStamp } = one.git
  return commonDir === other.git.commonDir || (commonStamp === other.git.commonStamp && !commonStamp.endsWith('-0'))
}

/** Calls `onGone` once, when the worktree's folder is deleted or moved. Returns the way to stop watching. */
export function watchWorktree(worktree: Worktree, onGone: () => void): () => void {
  const timer = setInterval(() => {
    if (isInPlace(worktree)) return
    clearInterval(timer)
    onGone()
  }, WATCH_INTERVAL).unref()
  return () => clearInterval(timer)
}
