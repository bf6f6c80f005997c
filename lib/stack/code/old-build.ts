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

/** macOS gives a process's start in whole seconds. */
const START_ERROR = 1000
/** These start anew when a file that they have loaded changes, so a newer file is one that they don't use. */
const RELOADS = /^\S*(?:node|bun) (?:-\S+ )*--(?:watch|hot) |\btsx(?:\/dist\/cli\.mjs)? watch /

/**
 * When each source was edited that has since not been built, or whose build these processes have not loaded. A program
 * that runs sources, or a dev server from node_modules, has none. A complaint narrows them to those that it may explain.
 */
export async function unbuiltEdits(root: string, processes: ProcessEntry[], complaint?: Complaint): Promise<number[]> {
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
  const listing = await git(root, ['ls-files', '-z', '--cached', '--others', '--exclude-standard']).catch((error) => {
    if (codeOf(error) !== 'git') throw error
    return ''
  })
  const listed = new Set(listing.split('\0').map((file) => join(root, file)))
  const sources = [...listed].filter((file) => extname(file) && (!named || extname(file) === extname(named)))
  const bases = [...new Set([...new Set(sources.map(dirname))].flatMap((folder) => foldersUpTo(root, folder)))]
  return bases
    .filter((base) => !named || existsSync(resolve(base, named)))
    .flatMap((base) => buildsIn(base, programs))
    .filter(({ file }) => !listed.has(file))
    .flatMap((build) => editsSince(build, sources, complaint?.isOfTypes === false))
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

/** A bundler leaves its output alone after an edit of types or comments, so a bundle's age counts only if it `hasFailed`. */
function editsSince({ base, file, startedAt }: Build, sources: string[], hasFailed: boolean): number[] {
  const loadedAt = (built: string): number => Math.min(writtenAt(built), startedAt)
  const oldest = loadedAt(file)
  let bundle: Buffer | undefined
  return sources.flatMap((source) => {
    const editedAt = source.startsWith(`${base}/`) ? writtenAt(source) : 0
    if (editedAt <= oldest) return []
    const path = relative(base, source)
    // A bundle or a binary names its sources.
    bundle ??= unless([...MISSING, 'EACCES'], () => readFileSync(file))
    if (bundle?.includes(path)) return hasFailed || !file.endsWith('js') || editedAt <= writtenAt(file) ? editedAt : []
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
