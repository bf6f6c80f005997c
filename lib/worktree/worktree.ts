import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { settledFolderStamp } from '../process/folder-stamp.ts'
import { asFirstSeen, identityOf } from './identity.ts'

export interface Worktree {
  /** Keys the worktree's data, and is safe as a file name. */
  id: string
  /** Git's own name for it, or `main`. */
  name: string
  root: string
  /** Tells the folder at `root` from a later one at the same path. */
  rootStamp: string
  /** The repository's folder name. */
  repositoryName: string
  /** Absent outside a git repository. */
  git?: GitFolders
}

export interface GitFolders {
  dir: string
  dirStamp: string
  /** Shared by all the worktrees of one repository. */
  commonDir: string
  commonStamp: string
}

/**
 * The worktree that holds `cwd`. It reads git's pointer files (see gitrepository-layout) instead of running git,
 * which would cost more than the rest of `status`, and would obey a hook's `GIT_DIR`.
 */
export function findWorktree(cwd: string = '.'): Worktree {
  const start = unless(MISSING, () => realpathSync.native(cwd))
  if (!start) {
    const message = cwd === '.' ? 'The current folder has been deleted' : `There is no folder ${cwd}`
    throw new HarnessError({ code: 'usage', message, hint: 'Run harness inside a worktree' })
  }
  const checkout = nearest(start, isCheckout)
  const root = checkout ?? nearest(start, isProjectFolder) ?? start
  const git = checkout ? gitFolders(checkout) : undefined
  const name = git && git.dir !== git.commonDir ? basename(git.dir) : 'main'
  const rootStamp = settledFolderStamp(root)
  const repositoryName = git ? repositoryNameOf(git.commonDir) : basename(root)
  return asFirstSeen({ id: identityOf(name, rootStamp, git), name, root, rootStamp, repositoryName, git })
}

function gitFolders(root: string): GitFolders {
  const entry = join(root, '.git')
  const dir = statSync(entry).isDirectory() ? realpathSync.native(entry) : follow(entry)
  const common = join(dir, 'commondir')
  const commonDir = existsSync(common) ? follow(common) : dir
  return { dir, dirStamp: settledFolderStamp(dir), commonDir, commonStamp: settledFolderStamp(commonDir) }
}

function follow(pointer: string): string {
  const target = readFileSync(pointer, 'utf8').replace(/^gitdir: |[\r\n]+$/g, '')
  const path = unless(MISSING, () => realpathSync.native(resolve(dirname(pointer), target)))
  if (path) return path
  throw new HarnessError({
    code: 'worktree-broken',
    message: `${pointer} points at ${target}, which doesn't exist`,
    hint: 'If the repository has moved, go there and run git worktree repair',
  })
}

/** `shop/.git`, `shop/.bare` and `shop.git` are all `shop`. */
function repositoryNameOf(commonDir: string): string {
  const name = basename(commonDir)
  return name.startsWith('.') ? basename(dirname(commonDir)) : name.replace(/\.git$/, '')
}

/** A submodule counts only if it is a project of its own. */
function isCheckout(dir: string): boolean {
  const entry = join(dir, '.git')
  if (!statSync(entry, { throwIfNoEntry: false })?.isFile()) return existsSync(join(entry, 'HEAD'))
  return !/^gitdir: \.\.\/.*\/modules\//.test(readFileSync(entry, 'utf8')) || isProjectFolder(dir)
}

function isProjectFolder(dir: string): boolean {
  const names = unless(['EACCES'], () => readdirSync(dir)) ?? []
  return names.some((name) => /^(harness\.config\.|\.harnessrc|package\.json$|Procfile)/.test(name))
}

function nearest(dir: string, matches: (dir: string) => boolean): string | undefined {
  if (matches(dir)) return dir
  return dirname(dir) === dir ? undefined : nearest(dirname(dir), matches)
}
