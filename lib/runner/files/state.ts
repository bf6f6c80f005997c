import { lstatSync, readFileSync, statSync, type Stats } from 'node:fs'
import { dirname, join } from 'node:path'
import { MISSING, unless } from '../../errors/expected.ts'
import { sha256 } from '../../worktree/digests.ts'
import type { Worktree } from '../../worktree/worktree.ts'
import { askGit, entriesIn } from './ask-git.ts'
import { listFiles } from './list.ts'

/** The files that a run saw: a commit, and a fingerprint of each file that differed from it. */
export interface FileState {
  commit: string
  edits: Record<string, string>
}

/** When a run began and ended, in epoch milliseconds. */
interface Span {
  from: number
  to: number
}

/** What is known of the files that a run saw. Without a state, only their times can tell of a change. */
export interface SeenFiles {
  span: Span
  state?: FileState
}

export interface FileObserver {
  /** A file with a time from this one on was written during the run. */
  since: number
  /** In a large repository, a state that isn't ready is given up unless it is `needed`. */
  finish(needed: boolean): Promise<SeenFiles>
}

interface Status {
  commit: string
  /** The paths that differ from it, and whether git tracks each. */
  paths: Map<string, { tracked: boolean }>
}

/** With an index this large, about 10,000 files, git takes longer than a short run does. */
const LARGE_INDEX = 1e6
/** Milliseconds that a run in such a repository has the cores to itself. */
const SHORT_RUN = 100
/** Beyond these, a file's size and time stand for its content. */
const MAX_HASHED = { files: 500, bytes: 1e6 }
/** Milliseconds by which the kernel's clock for files may lag behind. */
const CLOCK_TICK = 10
const NO_COMMIT = '(initial)'
const CODE = /\.(?:[cm]?[jt]sx?|vue|svelte|py|rb|go|rs|java|kts?|php|exs?|cs|c|cc|cpp|h|sql|sh|bats)$/

/** Has git look at the files while the tests run, so that it costs them no time. */
export function observeFiles({ root, git }: Worktree): FileObserver {
  const since = Date.now() - CLOCK_TICK
  const isLarge = git && (statSync(join(git.dir, 'index'), { throwIfNoEntry: false })?.size ?? 0) > LARGE_INDEX
  const giveUp = new AbortController()
  let observed: Promise<Status | undefined> | undefined
  const observe = (): typeof observed => (observed ??= git && statusOf(root, giveUp.signal))
  const timer = isLarge ? setTimeout(() => void observe(), SHORT_RUN).unref() : void observe()
  return {
    since,
    async finish(needed) {
      const span = { from: since, to: Date.now() + 1 }
      clearTimeout(timer)
      if (isLarge && !needed) giveUp.abort()
      const status = await (giveUp.signal.aborted ? observed : observe())
      return { span, state: status && stateOf(root, span, status) }
    },
  }
}

/** The paths that have changed since a run began. */
export async function changesSince(root: string, { span, state }: SeenFiles): Promise<string[]> {
  const now = state && (await statusOf(root))
  const committed = now && (await differenceOf(root, state.commit, now.commit))
  if (!now || !committed) return touchedSince(root, span)
  const paths = new Set([...Object.keys(state.edits), ...committed, ...now.paths.keys()])
  const changed: string[] = []
  for (const path of paths) {
    const then = Object.hasOwn(state.edits, path) ? state.edits[path] : undefined
    const tracked = now.paths.get(path)?.tracked ?? true
    if (then === 'folder') changed.push(...(await touchedSince(join(root, path), span)).map((file) => join(path, file)))
    else if (then !== undefined) changed.push(...(then === fingerprint(root, path, then.startsWith('#')) ? [] : [path]))
    else if (!(isOutput(path, tracked) && isWrittenIn(span, statsOf(root, path)))) changed.push(path)
  }
  return changed
}

function stateOf(root: string, span: Span, { commit, paths }: Status): FileState {
  const edits = [...paths].flatMap(([path, { tracked }], index) => {
    if (!isWrittenIn(span, statsOf(root, path))) return [[path, fingerprint(root, path, index < MAX_HASHED.files)]]
    return isOutput(path, tracked) ? [] : [[path, 'changed during the run']]
  })
  return { commit, edits: Object.fromEntries(edits) }
}

async function statusOf(root: string, signal?: AbortSignal): Promise<Status | undefined> {
  const args = ['status', '--porcelain=v2', '-z', '--branch', '--no-ahead-behind', '--no-renames', '-uall']
  const entries = entriesIn((await askGit(root, args, signal)) ?? '')
  // This line is always there, so output that got lost is never taken for a clean worktree.
  const [, commit] = /^# branch\.oid (.+)/.exec(entries[0] ?? '') ?? []
  const paths = entries.flatMap((entry): [string, { tracked: boolean }][] => {
    const [, kind, path = ''] = /^(\?|1(?: \S+){7}|u(?: \S+){9}) ([^]+)/.exec(entry) ?? []
    // An untracked folder is another checkout. sandbox-runtime mounts /dev/null over the names that it protects.
    const isFile = kind && !path.endsWith('/') && !statsOf(root, path)?.isCharacterDevice()
    return isFile ? [[path, { tracked: kind !== '?' }]] : []
  })
  return commit ? { commit, paths: new Map(paths) } : undefined
}

async function differenceOf(root: string, one: string, other: string): Promise<string[] | undefined> {
  if (one === other) return []
  if ([one, other].includes(NO_COMMIT)) return undefined
  const listed = await askGit(root, ['diff-tree', '-r', '-z', '--name-only', '--no-renames', one, other])
  return listed === undefined ? undefined : entriesIn(listed)
}

/** A deleted or renamed file shows only in its folder's time, which the run itself may have changed too. */
async function touchedSince(root: string, span: Span): Promise<string[]> {
  const files = await listFiles(root)
  const touched = files.filter((file) => {
    const stats = statsOf(root, file)
    return stats && stats.ctimeMs >= span.from && (stats.ctimeMs > span.to || CODE.test(file))
  })
  if (touched.length > 0) return touched
  const folders = new Set(['.', ...files.map((file) => dirname(file))])
  // A Set's iterator also visits what is added on the way.
  for (const folder of folders) folders.add(dirname(folder))
  return [...folders].filter((folder) => (statsOf(root, folder)?.mtimeMs ?? 0) > span.to).map((folder) => `${folder}/`)
}

function fingerprint(root: string, path: string, byContent: boolean): string {
  const stats = statsOf(root, path)
  if (!stats) return '#gone'
  if (stats.isDirectory()) return 'folder'
  const isHashed = byContent && stats.isFile() && stats.size <= MAX_HASHED.bytes
  const content = isHashed && unless([...MISSING, 'EACCES'], () => readFileSync(join(root, path)))
  return content ? `#${sha256(content)}` : `${stats.size} ${stats.ctimeMs}`
}

/** An untracked file that was written during a run is taken for its output, such as a report, unless it is code. */
function isOutput(path: string, tracked: boolean): boolean {
  return !tracked && !CODE.test(path)
}

function isWrittenIn({ from, to }: Span, stats: Stats | undefined): boolean {
  return stats !== undefined && !stats.isDirectory() && stats.ctimeMs >= from && stats.ctimeMs <= to
}

function statsOf(root: string, path: string): Stats | undefined {
  return unless([...MISSING, 'EACCES'], () => lstatSync(join(root, path)))
}
