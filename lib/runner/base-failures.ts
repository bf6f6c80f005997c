import { rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { entriesOf, privateDir } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { worktreeDirs } from '../ownership/folders.ts'
import { digest } from '../worktree/identity.ts'
import { askGit } from './files/ask-git.ts'
import type { FileState } from './files/state.ts'
import { causeOf } from './output/failures.ts'
import { testsOf, type FailedTest, type Failure, type Verdict } from './verdict.ts'

/** What failed at one commit, with no edit on top of it. */
interface CommitRecord {
  /** Digests of each failure's name and cause, by the command that found them. */
  failures: Record<string, string[]>
}

const KEPT_COMMITS = 30
const FOLDER = 'tests/commits'

/** Notes what fails at a commit, for the branches that start from it. `dir` is the worktree's own folder. */
export function recordFailures(dir: string, { commit, edits }: FileState, { command, failures }: Verdict): void {
  const file = join(dir, FOLDER, `${commit}.json`)
  const earlier = read(file)
  if (Object.keys(edits).length > 0 || (!earlier && failures.length === 0)) return
  const keys = failures.flatMap((failure) => testsOf(failure).map((test) => keyOf(test, failure)))
  const age = (other: string): number => -(statSync(other, { throwIfNoEntry: false })?.mtimeMs ?? 0)
  const others = entriesOf(privateDir(dir, FOLDER)).toSorted((one, other) => age(one) - age(other))
  for (const old of others.slice(KEPT_COMMITS)) rmSync(old, { force: true })
  writeRecord(file, { failures: { ...earlier?.failures, [command ?? '']: keys } })
}

/** Marks the failures that some worktree's run also had at the commit where this branch leaves the main one. */
export async function withBaseFailuresMarked(
  failures: Failure[],
  root: string,
  dir: string,
  state?: FileState,
): Promise<Failure[]> {
  const records = [...new Set([dir, ...worktreeDirs()])].flatMap((other) => entriesOf(join(other, FOLDER)))
  const base = failures.length > 0 && records.length > 0 ? await baseOf(root) : undefined
  // A run of the main branch itself needs no such note.
  const isBase = base?.isCheckedOut && state?.commit === base.commit && Object.keys(state.edits).length === 0
  if (!base || isBase) return failures
  const own = records.filter((file) => file.endsWith(`/${base.commit}.json`))
  const known = new Set(own.flatMap((file) => Object.values(read(file)?.failures ?? {}).flat()))
  return failures.map((failure) => {
    const marked = <T extends FailedTest>(test: T): T =>
      known.has(keyOf(test, failure)) ? { ...test, alsoFailsOn: base.branch } : test
    return { ...marked(failure), alike: failure.alike.map(marked) }
  })
}

async function baseOf(root: string): Promise<{ branch: string; commit: string; isCheckedOut: boolean } | undefined> {
  const format = '--format=%(HEAD) %(refname) %(symref)'
  const listing = await askGit(root, ['for-each-ref', format, 'refs/heads', 'refs/remotes/origin'])
  const lines = [...(listing ?? '').matchAll(/^(.) (\S+) (\S*)$/gm)]
  const refs = lines.map(([, head, name = '', target]) => ({ head, name, target }))
  const refsOf = (branch: string): typeof refs =>
    refs.filter(({ name }) => [`refs/heads/${branch}`, `refs/remotes/origin/${branch}`].includes(name))
  const remoteDefault = refsOf('HEAD')[0]?.target?.replace('refs/remotes/origin/', '') ?? 'main'
  const branch = [remoteDefault, 'main', 'master', 'trunk', 'develop'].find((name) => refsOf(name).length > 0)
  if (!branch) return undefined
  // Given both the local and the remote branch, git answers with the later fork.
  const commit = (await askGit(root, ['merge-base', 'HEAD', ...refsOf(branch).map(({ name }) => name)]))?.trim()
  return commit ? { branch, commit, isCheckedOut: refsOf(branch).some(({ head }) => head === '*') } : undefined
}

/** A test that fails in another way than it did is the branch's own to look at. Lines may have moved, though. */
function keyOf({ name, place }: FailedTest, failure: Failure): string {
  return digest([name, place, causeOf(failure)].join('\n').replace(/(?<=\.\w+)(?::\d+)+|, line \d+/g, ''), 16)
}

function read(file: string): CommitRecord | undefined {
  return unless(UNREADABLE, () => readRecord<CommitRecord>(file, ['failures']))
}
