import { loadProject } from '../config/load.ts'
import type { Project } from '../config/project.ts'
import type { Progress } from '../errors/progress.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { mentionVariables } from '../env/mentions.ts'
import { copyEnvFiles, copyIncluded } from './from-main.ts'
import { readSetup } from './record.ts'
import { runSetup } from './steps.ts'

/**
 * The project, for a command that is about to run its code: a new worktree first gets its ignored files, and `setup`
 * runs if it is due. With nothing to do, that costs one small record and a few stats.
 */
export async function openProject(worktree: Worktree, mode: string | undefined, progress: Progress): Promise<Project> {
  // Read first: what another process finishes from here on still counts as new, so the project is read again.
  const earlier = readSetup(worktree)
  // The config may be one of these files, or import one.
  await copyIncluded(worktree, earlier, progress)
  let project = await loadProject(worktree, mode)
  if (await copyEnvFiles(project, earlier, progress)) project = await loadProject(worktree, mode)
  // A step may write an env file.
  if (await runSetup(project, earlier, progress)) project = await loadProject(worktree, mode)
  mentionVariables(project, progress)
  return project
}
