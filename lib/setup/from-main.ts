import { existsSync } from 'node:fs'
import { basename, dirname, join, relative, resolve } from 'node:path'
import type { Project } from '../config/project.ts'
import { readText } from '../config/text.ts'
import type { Progress } from '../errors/progress.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { changeSetup, type SetupRecord } from './record.ts'

export const INCLUDE_FILE = '.worktreeinclude'

/** Copies what `.worktreeinclude` names from the main checkout: at first, and whenever that list changes. */
export async function copyIncluded(worktree: Worktree, earlier: SetupRecord, progress: Progress): Promise<void> {
  const main = mainCheckout(worktree)
  const file = main && [worktree.root, main].map((root) => join(root, INCLUDE_FILE)).find((path) => existsSync(path))
  if (!file) return
  const included = readText(file)
  if (earlier.included === included) return
  await changeSetup(worktree, progress, async (record, save) => {
    if (record.included === included) return
    const { copyIgnored, matchingFiles } = await import('./copy.ts')
    await copyIgnored(main, worktree.root, await matchingFiles(main, included), progress)
    save({ included })
  })
}

/** Copies each `envFile` from the main checkout once. Answers whether the project must be read again. */
export async function copyEnvFiles(project: Project, earlier: SetupRecord, progress: Progress): Promise<boolean> {
  const { worktree, envFiles } = project
  const { root } = worktree
  const main = mainCheckout(worktree)
  if (!main) return false
  const files = envFiles
    .map((file) => relative(root, resolve(root, file)))
    .filter((file) => !earlier.envFiles.includes(file) && !file.startsWith('../') && existsSync(join(main, file)))
  if (files.length === 0) return false
  await changeSetup(worktree, progress, async (record, save) => {
    const { copyIgnored } = await import('./copy.ts')
    await copyIgnored(main, root, files, progress)
    save({ envFiles: [...new Set([...record.envFiles, ...files])] })
  })
  return true
}

/** The main checkout of a linked worktree. A bare repository has none. */
function mainCheckout({ git }: Worktree): string | undefined {
  return git && git.dir !== git.commonDir && basename(git.commonDir) === '.git' ? dirname(git.commonDir) : undefined
}
