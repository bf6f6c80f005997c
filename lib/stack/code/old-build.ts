import { existsSync, readFileSync, statSync } from 'node:fs'
import { dirname, extname, join, relative, resolve } from 'node:path'
import { codeOf } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { foldersUpTo } from '../../process/shell.ts'
import { system } from '../../process/system/system.ts'
import type { ProcessEntry } from '../../process/system/types.ts'
import type { Complaint } from '../../services/health/crash.ts'
import { git } from '../../worktree/git.ts'

/** A process of a service. Times are epoch milliseconds. */
interface Program {
  /** The words of its command that may be built files. */
  paths: string[]
  startedAt: number
}

/** A built file that a service runs, such as `dist/main.js`. `base` is the folder that its build runs in. */
interface Build {
  base: string
  file: string
  startedAt: number
}

interface Suspicion {
  /** Narrows the edits to those that it may explain. */
  complaint?: Complaint
  /** A bundler leaves its output alone after an edit of types or comments, so a bundle's age alone proves nothing. */
  trustsBundles: boolean
}

/** macOS gives a process's start in whole seconds. */
const START_ERROR = 1000
/** These start anew when a file that they have loaded changes, so a newer file is one that they don't use. */
const RELOADS = /^\S*(?:node|bun) (?:-\S+ )*--(?:watch|hot) |\btsx(?:\/dist\/cli\.mjs)? watch /

/**
 * When each source was edited that has since not been built, or whose build these processes have not loaded. A program
 * that runs sources, or a dev server from node_modules, has none.
 */
export async function unbuiltEdits(
  root: string,
  processes: ProcessEntry[],
  { complaint, trustsBundles }: Suspicion,
): Promise<number[]> {
  const named = complaint?.file
  const commands = await system.commands(processes.map(({ pid }) => pid))
  const reloads = [...(commands?.values() ?? [])].some((command) => RELOADS.test(command))
  const programs = processes
    .map((entry) => ({
      paths: (commands?.get(entry.pid) ?? '').split(' ').filter((word) => /^(?!-|.*node_modules).*\//.test(word)),
      startedAt: reloads ? Number.MAX_SAFE_INTEGER : Date.now() - system.ageOf(entry) * 1000,
    }))
    .filter(({ paths }) => paths.some((path) => !path.startsWith('/') || path.startsWith(`${root}/`)))
  if (programs.length === 0) return []
  if (complaint && (await isEditedSince(root, complaint))) return []
  const listed = await filesOf(root, ['--others', '--exclude-standard'])
  const sources = listed.filter((file) => (named ? file.endsWith(extname(named)) : extname(file)))
  const bases = new Set(sources.map(dirname))
  for (const folder of bases) if (folder.length > root.length) bases.add(dirname(folder))
  const suspects = [...bases].filter((base) => !named || existsSync(resolve(base, named)))
  // esbuild deletes its output when a build fails.
  const deleted = programs.flatMap(({ paths }) =>
    paths.filter((path) => named && !trustsBundles && isDeleted(path, bases)),
  )
  const emptied = suspects.find((base) => deleted.some((path) => existsSync(dirname(resolve(base, path)))))
  if (named && emptied) return [writtenAt(resolve(emptied, named))]
  return suspects
    .flatMap((base) => buildsIn(base, programs))
    .filter(({ file }) => !listed.includes(file))
    .flatMap((build) => editsSince(build, sources, trustsBundles))
}

function isDeleted(path: string, bases: Set<string>): boolean {
  return /\.[cm]?js$/.test(path) && ![...bases].some((base) => writtenAt(resolve(base, path)))
}

/** A mended error stays in the log. This spares every later `status` a look at all sources. */
async function isEditedSince(root: string, { file, number }: Complaint): Promise<boolean> {
  const files = file.startsWith('/') ? [file] : await filesOf(root, [`:(glob)**/${file.replace(/^(\.\.?\/)+/, '')}`])
  return files.length > 0 && files.every((path) => writtenAt(path) >= number + 1)
}

/** The tracked files, as `args` widen or narrow them. */
async function filesOf(root: string, args: string[]): Promise<string[]> {
  const listing = await git(root, ['ls-files', '-z', '--cached', ...args]).catch((error) => {
    if (codeOf(error) !== 'git') throw error
    return ''
  })
  return listing.split('\0').flatMap((file) => (file ? `${root}/${file}` : []))
}

/** A watcher names the file too, so of the programs that do, the youngest is the one that runs it. */
function buildsIn(base: string, programs: Program[]): Build[] {
  const builds = new Map<string, Build>()
  for (const { paths, startedAt } of programs.toSorted((a, b) => a.startedAt - b.startedAt)) {
    for (const word of paths) {
      const file = ['', '.js', '/index.js'].map((ending) => resolve(base, word + ending)).find(writtenAt)
      if (file?.startsWith(`${base}/`)) builds.set(file, { base, file, startedAt: startedAt + START_ERROR })
    }
  }
  return [...builds.values()]
}

function editsSince({ base, file, startedAt }: Build, sources: string[], trustsBundles: boolean): number[] {
  const loadedAt = (built: string): number => Math.min(writtenAt(built), startedAt)
  const oldest = loadedAt(file)
  let bundle: Buffer | undefined
  return sources.flatMap((source) => {
    const editedAt = source.startsWith(`${base}/`) ? writtenAt(source) : 0
    if (editedAt <= oldest) return []
    const path = relative(base, source)
    // A bundle or a binary names its sources.
    bundle ??= unless([...MISSING, 'EACCES'], () => readFileSync(file))
    if (bundle?.includes(path))
      return trustsBundles && file.endsWith('js') && editedAt > writtenAt(file) ? [] : editedAt
    // A compiler makes `src/a/b.ts` into `dist/a/b.js` or `dist/src/a/b.js`.
    const twin = foldersUpTo(base, dirname(file))
      .filter((folder) => folder !== base)
      .flatMap((folder) => [path, path.replace(/^.*?\//, '')].map((rest) => join(folder, rest)))
      .map((built) => built.replace(/\.([cm]?)[jt]sx?$/, '.$1js'))
      .find((built) => built !== source && built.endsWith('js') && writtenAt(built))
    return twin && editedAt > loadedAt(twin) ? editedAt : []
  })
}

/** 0 for what is not a file. */
function writtenAt(path: string): number {
  const stats = unless([...MISSING, 'EACCES', 'ELOOP', 'ENAMETOOLONG'], () => statSync(path, { throwIfNoEntry: false }))
  return stats?.isFile() ? stats.mtimeMs : 0
}
