import { constants, copyFileSync, existsSync, lstatSync, mkdirSync, readlinkSync } from 'node:fs'
import { realpathSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import type { Progress } from '../errors/progress.ts'

const NAMED_IN_NOTICE = 5

/** The untracked files in `root` that gitignore-style `patterns` match. Installed packages count only when named. */
export async function matchingFiles(root: string, patterns: string): Promise<string[]> {
  const lines = patterns.split(/\r\n?|\n/).map((line) => line.trim())
  const rules = lines.filter((line) => line !== '' && !line.startsWith('#'))
  if (rules.length === 0) return []
  const unnamed = ['node_modules', '.venv'].filter((folder) => !rules.some((rule) => rule.includes(folder)))
  const { git } = await import('../worktree/git.ts')
  const listing = await git(root, [
    ...'ls-files -z --others --ignored'.split(' '),
    ...rules.map((rule) => `--exclude=${rule}`),
    '--',
    ...unnamed.map((folder) => `:(exclude,glob)**/${folder}/**`),
  ])
  // A folder in this listing is another repository, or a nested worktree.
  return listing.split('\0').filter((file) => file !== '' && !file.endsWith('/'))
}

/** Copies those of `files` that the worktree at `root` lacks and ignores, so that none can be committed by accident. */
export async function copyIgnored(main: string, root: string, files: string[], progress: Progress): Promise<void> {
  const vacant = files.filter((file) => isVacant(join(root, file)))
  if (vacant.length === 0) return
  progress.waiting('ignored files to be copied')
  const { ignoredIn } = await import('./ignored.ts')
  const ignored = await ignoredIn(root, vacant)
  const links = new Set(ignored.filter((file) => lstatSync(join(main, file)).isSymbolicLink()))
  const copied = [...ignored.filter((file) => !links.has(file)), ...links].filter((file) =>
    links.has(file) ? copyLink(join(main, file), join(root, file)) : copyFile(join(main, file), join(root, file)),
  )
  if (copied.length === 0) return
  const what = copied.length > NAMED_IN_NOTICE ? `${copied.length} ignored files` : copied.join(', ')
  progress.notice(`Copied ${what} from the main checkout`)
}

/** Nothing is at the path, and the way to it leads through folders only, never a link to somewhere else. */
function isVacant(path: string): boolean {
  if (unless(MISSING, () => lstatSync(path))) return false
  const parent = dirname(path)
  if (!existsSync(parent)) return isVacant(parent)
  return realpathSync.native(parent) === parent && statSync(parent).isDirectory()
}

/** A relative link that leads somewhere in the new worktree too stays a link. Any other gives way to its content. */
function copyLink(from: string, to: string): boolean {
  const target = readlinkSync(from)
  if (isAbsolute(target) || !existsSync(join(dirname(to), target))) return copyFile(from, to)
  mkdirSync(dirname(to), { recursive: true })
  symlinkSync(target, to)
  return true
}

/** The file appears whole or not at all, since half of one would never be replaced. */
function copyFile(from: string, to: string): boolean {
  if (!statSync(from, { throwIfNoEntry: false })?.isFile()) return false
  const draft = `${to}.harness-draft`
  mkdirSync(dirname(to), { recursive: true })
  try {
    copyFileSync(from, draft, constants.COPYFILE_FICLONE)
    if (existsSync(to)) return false
    renameSync(draft, to)
    return true
  } finally {
    rmSync(draft, { force: true })
  }
}
