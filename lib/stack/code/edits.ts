import { lstatSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { MISSING, unless } from '../../errors/expected.ts'
import { git } from '../../worktree/git.ts'
import type { Worktree } from '../../worktree/worktree.ts'

/** When a tracked file last changed, in epoch milliseconds. Files that left git before `since` aren't looked for. */
export async function lastEdit(worktree: Worktree, since: number): Promise<number> {
  return lastChange(worktree.root, await trackedFiles(worktree, since))
}

/** When any of these paths from `root` last changed. */
export function lastChange(root: string, paths: string[]): number {
  const changedAt = (path: string): number =>
    // A deleted file shows in its folder's time.
    unless(MISSING, () => lstatSync(resolve(root, path), { throwIfNoEntry: false }))?.ctimeMs ??
    changedAt(dirname(path))
  return paths.reduce((latest, file) => Math.max(latest, changedAt(file)), 0)
}

async function trackedFiles({ root, git: isRepository }: Worktree, since: number): Promise<string[]> {
  if (!isRepository) return (await import('tinyglobby')).glob('**', { cwd: root, ignore: ['**/node_modules/**'] })
  const removed = ['--diff-filter=D', '--name-only', '--no-renames', '-z']
  const lists = await Promise.all([
    git(root, ['ls-files', '-z', '--recurse-submodules']),
    git(root, ['diff', '--cached', ...removed]),
    git(root, ['log', '--ignore-missing', `--since=${new Date(since).toISOString()}`, '--format=', ...removed, 'HEAD']),
  ])
  return lists.flatMap((list) => list.split('\0')).filter(Boolean)
}
