import { simpleGit, type SimpleGit, type SimpleGitOptions } from 'simple-git'
import { factsOf, HarnessError } from '../errors/error.ts'

export interface ListedWorktree {
  path: string
  /** Absent for a bare repository. */
  commit?: string
  branch?: string
}

/** What the failure of a command that printed no reason says, as `rev-parse --quiet` does for an unknown name. */
const SILENT_FAILURE = 'it gave no reason'

/** The id of a commit, or of a file as `COMMIT:PATH`. There is none only if git's exit code says so. */
export async function objectId(dir: string, name: string): Promise<string | undefined> {
  const id = await withGit(dir, 'rev-parse', (client) =>
    client.revparse(['--verify', '--quiet', '--end-of-options', name]).catch((error) => {
      if (factsOf(error).message !== SILENT_FAILURE) throw error
      return undefined
    }),
  )
  if (id === '') throw gitError(dir, 'rev-parse', 'its answer was lost')
  return id
}

/** A file's text in a commit that exists, if it has that file. `path` is from the root of the repository. */
export async function fileAt(dir: string, commit: string, path: string): Promise<string | undefined> {
  const id = await objectId(dir, `${commit}:${path}`)
  return id && withGit(dir, 'cat-file', (client) => client.catFile(['blob', id]))
}

/** The worktrees that git lists, the main checkout or bare repository first. */
export async function listWorktrees(dir: string): Promise<ListedWorktree[]> {
  const listing = await git(dir, ['worktree', 'list', '--porcelain'])
  const entries = [...listing.matchAll(/^worktree (.+)(?:\nHEAD (\w+))?(?:\nbranch refs\/heads\/(.+))?/gm)]
  if (entries.length === 0) throw gitError(dir, 'worktree', 'its answer was lost')
  return entries.map(([, path = '', commit, branch]) => ({ path, commit, branch }))
}

/** The output of a command that simple-git has no method for. */
export function git(dir: string, args: string[]): Promise<string> {
  return withGit(dir, args[0] ?? '', (client) => client.raw(args))
}

/** Runs simple-git's methods in `dir`, whatever `GIT_DIR` says. `command` names the work in an error. */
export async function withGit<T>(dir: string, command: string, work: (client: SimpleGit) => Promise<T>): Promise<T> {
  try {
    return await work(simpleGit(dir, { errors: failOnExitCode }))
  } catch (error) {
    throw gitError(dir, command, factsOf(error).message)
  }
}

/** By itself, simple-git takes a command that fails in silence for one that succeeded with no output. */
const failOnExitCode: SimpleGitOptions['errors'] = (error, { exitCode }) =>
  error ?? (exitCode === 0 ? undefined : Buffer.from(SILENT_FAILURE))

function gitError(dir: string, command: string, reason: string): HarnessError {
  return new HarnessError({ code: 'git', message: `git ${command} failed in ${dir}: ${reason.split('\n')[0]}` })
}
