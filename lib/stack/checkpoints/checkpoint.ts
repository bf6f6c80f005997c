import { renameSync } from 'node:fs'
import type { Progress } from '../../errors/progress.ts'
import { makeWorktreeDir, worktreeDir } from '../../ownership/folders.ts'
import { requireChangeable } from '../../ownership/sandbox.ts'
import { changeStack } from '../../ownership/stack-lock.ts'
import type { Worktree } from '../../worktree/worktree.ts'
import { projectInMode } from '../up.ts'
import { collect, discardSaved } from './collect.ts'
import { withCopy } from './copy.ts'
import { checkpointsOf, findCheckpoint, nextPath, requireFitName, type Checkpoint } from './saved.ts'
import { sourceOf } from './source.ts'
import { settleSwap } from './swap.ts'

/** Saves all of one mode's data under a name. A running stack is stopped for as long as the copy takes. */
export async function saveCheckpoint(
  worktree: Worktree,
  { name, mode }: { name: string; mode: string },
  progress: Progress,
): Promise<Checkpoint> {
  requireFitName(name)
  const dir = worktreeDir(worktree)
  await requireChangeable(dir, false)
  return changeStack(dir, progress, async () => {
    const project = await projectInMode(worktree, mode, progress)
    settleSwap(makeWorktreeDir(worktree), mode)
    const earlier = checkpointsOf(dir, mode).find((checkpoint) => checkpoint.name === name)
    await withCopy(sourceOf(project), project, progress, (draft) => renameSync(draft, nextPath(dir, mode, name)))
    const renamed = checkpointsOf(dir, mode).find(({ path }) => path === earlier?.path)
    if (renamed) progress.notice(`The earlier checkpoint ${name} is now ${renamed.name}`)
    return findCheckpoint(dir, mode, name)
  })
}

export async function deleteCheckpoint(
  worktree: Worktree,
  { name, mode }: { name: string; mode: string },
  progress: Progress,
): Promise<void> {
  const dir = worktreeDir(worktree)
  findCheckpoint(dir, mode, name)
  await requireChangeable(dir, false)
  return changeStack(dir, progress, async () => {
    settleSwap(dir, mode)
    // One that it has overwritten would get the name back, so those go first.
    const doomed = checkpointsOf(dir, mode).filter((one) => one.name === name || one.savedAs === name)
    for (const { path } of doomed.toReversed()) discardSaved(dir, path)
    await collect(dir, mode, progress)
  })
}
