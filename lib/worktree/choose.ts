import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { suggest } from '../config/spelling.ts'
import { HarnessError } from '../errors/error.ts'
import { checkoutsOf } from './checkouts.ts'
import { findWorktree } from './worktree.ts'

/** The folder that a user means by a worktree's name, its branch or a path, in that order. */
export async function folderNamed(name: string): Promise<string> {
  const commonDir = /^(\/|\.\.?(\/|$))/.test(name) ? undefined : findWorktree().git?.commonDir
  const checkouts = commonDir ? await checkoutsOf(commonDir) : []
  const named = checkouts.filter(({ worktree }) => worktree.name === name)
  const meant = named.length > 0 ? named : checkouts.filter(({ branch }) => branch === name)
  const roots = meant.map(({ worktree }) => worktree.root)
  if (roots.length > 1) {
    const message = `${name} names more than one worktree`
    throw new HarnessError({ code: 'usage', message, hint: `Give its folder: ${roots.join(' or ')}` })
  }
  const [folder = resolve(name)] = roots
  if (name && statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return folder
  const names = checkouts.map(({ worktree }) => worktree.name)
  const hint = names.length > 0 ? suggest(name, names) : 'To list the worktrees, run git worktree list'
  throw new HarnessError({ code: 'usage', message: `There is no worktree or folder ${name}`, hint })
}
