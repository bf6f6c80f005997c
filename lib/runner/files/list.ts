import { readFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { MISSING, unless } from '../../errors/expected.ts'
import { entriesOf } from '../../home/paths.ts'
import type { Worktree } from '../../worktree/worktree.ts'
import { askGit, entriesIn } from './ask-git.ts'

const NOT_SOURCE = ['**/{node_modules,.git,__pycache__,.pytest_cache,.venv}/**']

/** The files under `dir` that git doesn't ignore, from there. Without git, all but the installed ones. */
export async function listFiles(dir: string): Promise<string[]> {
  const listed = await askGit(dir, ['ls-files', '-z', '--cached', '--others', '--exclude-standard'])
  // A checkout inside this one is listed as its folder.
  if (listed) return entriesIn(listed).filter((file) => !file.endsWith('/'))
  const { glob } = await import('tinyglobby')
  return glob('**', { cwd: dir, dot: true, followSymbolicLinks: false, ignore: NOT_SOURCE })
}

/** The folders of the repository's other worktrees that lie inside this one. */
export function nestedWorktrees({ root, git }: Worktree): string[] {
  return (git ? entriesOf(join(git.commonDir, 'worktrees')) : [])
    .flatMap((dir) => {
      const pointer = unless(MISSING, () => readFileSync(join(dir, 'gitdir'), 'utf8'))
      return pointer ? dirname(resolve(dir, pointer.trimEnd())) : []
    })
    .filter((folder) => folder.startsWith(`${root}/`))
}
