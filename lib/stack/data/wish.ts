import { resolve } from 'node:path'
import { chooseSeed } from '../../config/choose.ts'
import type { Project } from '../../config/project.ts'
import { digestOf } from '../../stores/digests.ts'
import { namesUsedBy } from '../../stores/steps/recipe.ts'
import { HarnessError } from '../../errors/error.ts'
import type { Progress } from '../../errors/progress.ts'
import { homePath } from '../../home/paths.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import { openProject } from '../../setup/open-project.ts'
import { holdHost, ownHost, type Hold } from './host.ts'
import type { Wish } from './throwaway.ts'

export interface DatabaseOptions {
  /** Default: the first in the config. */
  seed?: string
  /** Default: `local`. */
  mode?: string
  /** A folder in the worktree whose config to use. Default: the current one. */
  cwd?: string
}

const opened = new Map<string, { project: Project; stamp: string }>()

/** Tests ask again and again, so the project stays the same object until what it was read from changes. */
export async function wishOf({ seed, mode, cwd }: DatabaseOptions, progress: Progress): Promise<Wish> {
  const worktree = findWorktree(cwd)
  const key = JSON.stringify([homePath(), worktree.id, worktree.root, mode])
  const earlier = opened.get(key)
  const isCurrent = earlier && earlier.stamp === stampOf(earlier.project)
  const project = isCurrent ? earlier.project : await openProject(worktree, mode, progress)
  const { database, file } = project
  if (!database) {
    const message = file ? `${file} has no database` : `There is no harness config in ${worktree.root}`
    const hint = file ? 'Add one, such as database: { engine: postgres }' : 'To write one, run harness init'
    throw new HarnessError({ code: 'config', message, hint })
  }
  if (!isCurrent) opened.set(key, { project, stamp: stampOf(project) })
  return { project, database, seed: chooseSeed(project, seed), progress }
}

/** A server that is one of a stack's services belongs to the process that starts it, and so can't be shared. */
export function holdFor({ database, source }: Wish): Hold {
  return database.needs.length > 0 && !source ? ownHost().hold() : holdHost()
}

function stampOf({ worktree, file = '', envFiles, database }: Project): string {
  const files = [file, ...envFiles].map((name) => digestOf(resolve(worktree.root, name)))
  const variables = namesUsedBy(database?.url).map((name) => process.env[name])
  return JSON.stringify([files, variables])
}
