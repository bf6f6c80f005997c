import { basename, resolve } from 'node:path'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { runtimeDirs, worktreeDir } from '../../ownership/folders.ts'
import { quote } from '../../process/shell.ts'
import { otherStacks, readStack } from '../../supervisor/record.ts'
import { folderNamed } from '../../worktree/choose.ts'
import { currentRoot, sameRepository } from '../../worktree/whereabouts.ts'
import { findWorktree, type Worktree } from '../../worktree/worktree.ts'

/** Data to copy: a stack's, or a checkpoint's. */
export interface Source {
  /** The folder of the stack that it belongs to. */
  dir: string
  mode: string
  runtimeDir: string
  /** Where its worktree is, or was. */
  root: string
  /** For the start of a sentence, such as `The worktree main`. */
  title: string
  /** What the commands in hints about it begin with. */
  command: string
}

/** The worktree that a user names as for `-C`, or a checkout that has gone, by its id or its old path. */
export async function otherWorktree(name: string, own: Worktree): Promise<Worktree> {
  const [, left] =
    otherStacks(worktreeDir(own)).find(
      ([dir, { worktree }]) => basename(dir) === name || (worktree.root === resolve(name) && !currentRoot(worktree)),
    ) ?? []
  const worktree = left?.worktree ?? findWorktree(await folderNamed(name))
  if (worktree.id !== own.id && readStack(worktreeDir(worktree))) return worktree
  throw new HarnessError({
    code: worktree.id === own.id ? 'usage' : 'no-data',
    message: worktree.id === own.id ? `${name} is this worktree` : `${name} has no data`,
    hint: 'To see which worktrees have some, run harness status --all',
  })
}

/** A worktree's data in the project's mode. */
export function sourceOf(project: Project, worktree: Worktree = project.worktree): Source {
  const [dir, { mode }, { name, root }] = [worktreeDir(worktree), project, worktree]
  const place = { dir, mode, root, runtimeDir: runtimeDirs(dir, mode).runtimeDir }
  if (worktree.id === project.worktree.id) return { ...place, title: 'This worktree', command: 'harness' }
  if (sameRepository(worktree, project.worktree) || readStack(dir)?.project === project.name)
    return { ...place, title: `The worktree ${name}`, command: `harness -C ${quote(root)}` }
  const message = `${root} is not a checkout of ${project.name}`
  throw new HarnessError({ code: 'usage', message, hint: 'To list the worktrees, run git worktree list' })
}
