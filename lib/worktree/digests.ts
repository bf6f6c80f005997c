import { readFileSync, statSync, type Stats } from 'node:fs'
import { resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'

/** A file changed this recently could change again within one tick of the file system's clock. */
const SETTLED_MS = 50

/** Reflog entries for a plain commit, and for a new branch at the same commit. */
const KEEPS_FILES = /\tcommit(?: \((?:initial|amend)\))?: |^(\w+) \1 .*\tcheckout: /

/** Changes whenever a file's content or a folder's list of entries does. */
export function stampOf(path: string, stats: Stats | undefined = statsOf(path)): string {
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'missing'
}

export function statsOf(path: string): Stats | undefined {
  return unless(MISSING, () => statSync(path, { throwIfNoEntry: false }))
}

/** Wraps a function of a file's content so that it runs again only once the file has changed. */
export function untilChanged<T>(read: (file: string) => T): (file: string, stats?: Stats) => T | undefined {
  const answers = new Map<string, { stamp: string; answer: T }>()
  return (file, stats = statSync(file, { throwIfNoEntry: false })) => {
    if (!stats?.size) return undefined
    const stamp = stampOf(file, stats)
    const earlier = answers.get(file)
    if (earlier?.stamp === stamp) return earlier.answer
    const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS
    const answer = read(file)
    if (isSettled) answers.set(file, { stamp, answer })
    return answer
  }
}

/** A digest of a file's content. A missing or empty file has none. */
export const digestOf: (file: string, stats?: Stats) => string | undefined = untilChanged((file) =>
  sha(readFileSync(file)),
)

/** A digest of the names and contents of files under `root`. It is equal across worktrees. */
export function digestFiles(root: string, names: string[], stats?: Map<string, Stats | undefined>): string {
  return keyOf(names.toSorted().map((name) => [name, digestOf(resolve(root, name), stats?.get(name))]))
}

/** A digest of any values that JSON can hold. */
export function keyOf(parts: unknown[]): string {
  return sha(JSON.stringify(parts))
}

/** Changes with a checkout, rebase, merge or reset, and not with a plain commit. */
export function checkoutStamp(gitDir: string): string {
  const reflog = unless(MISSING, () => readFileSync(resolve(gitDir, 'logs/HEAD'), 'latin1'))
  // The reflog may be switched off, or be in a reftable, as HEAD then is. A commit may then change the stamp too.
  if (!reflog) return ['HEAD', 'ORIG_HEAD', 'reftable/tables.list'].map((name) => stampOf(resolve(gitDir, name))).join()
  return sha(reflog.split('\n').findLast((entry) => entry && !KEEPS_FILES.test(entry)) ?? '')
}

/** In hex. node:crypto takes 3 ms to load, and many commands that import this never call it. */
export function sha256(content: string | Buffer): string {
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(content).digest('hex')
}

function sha(content: string | Buffer): string {
  return sha256(content).slice(0, 24)
}
