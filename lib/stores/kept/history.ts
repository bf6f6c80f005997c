import { keyOf } from '../../worktree/digests.ts'
import type { DigestedStep } from '../steps/recipe.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import { runsCode, type Step } from '../steps/step.ts'
import type { CopyRequest } from '../store.ts'

/** A migration that data has had. */
export interface Applied {
  name: string
  /** A record in format 1 doesn't say. */
  kind?: Step['kind']
  digest: string
  /** For a SQL file, a digest that ignores its layout and comments. For a program, that of its imports. */
  content?: string
  /** Written just before a commit and cleared after it. If it stays, the engine knows how that transaction ended. */
  transaction?: string
}

/** How the branch's migrations relate to those that the data has had. */
export interface Comparison {
  /** The entry for each migration that the data has had, under any name. */
  matches: Map<DigestedStep, Applied>
  pending: DigestedStep[]
  /** In words: the SQL files that the data has had, and that the branch lacks or has edited since. */
  extra: string[]
}

type KeyOf<T> = (it: T) => string | undefined

/** The content of a file with nothing but comments. */
const EMPTY = keyOf([''])

const COMMENT_LINES = /^[ \t]*(--.*|\/\*[^]*?\*\/)/gm

/**
 * A SQL file is known by its contents, and runs once. A command or script keeps a history of its own, and runs
 * whenever it may have more to do. `contentOf` is asked only for the files that aren't byte for byte as they were.
 */
export function compareHistory(
  migrations: DigestedStep[],
  applied: Applied[],
  contentOf: KeyOf<DigestedStep>,
): Comparison {
  const matches = new Map<DigestedStep, Applied>()
  const unmatched = new Set(applied)
  /** Pairs those that have equal keys. Each entry counts once, since two migrations may have the same text. */
  const pair = (steps: DigestedStep[], ofStep: KeyOf<DigestedStep>, ofEntry: KeyOf<Applied>): DigestedStep[] => {
    const entries = new Map<unknown, Applied[]>()
    for (const entry of unmatched) if (!entries.get(ofEntry(entry))?.push(entry)) entries.set(ofEntry(entry), [entry])
    return steps.filter((step) => {
      const entry = unmatched.size > 0 && !matches.has(step) && entries.get(ofStep(step))?.shift()
      return entry && matches.set(step, entry) && unmatched.delete(entry)
    })
  }
  const both = ({ name, digest }: Pick<Applied, 'name' | 'digest'>): string => `${digest} ${name}`
  const digest = (it: { digest: string }): string => it.digest
  const name = (it: { name: string }): string => it.name
  const files = migrations.filter(({ kind }) => kind === 'sql')
  pair(files, both, both)
  pair(files, digest, digest)
  pair(files, contentOf, ({ content }) => content)
  // Tools make a new migration as an empty file. What is written there later has yet to run.
  for (const entry of unmatched) if (entry.content === EMPTY) unmatched.delete(entry)
  const edited = pair(files, name, name)
  const programs = migrations.filter(runsCode)
  pair(programs, name, name)
  // A script that was renamed, but not a command, whose text is its name.
  const scripts = programs.filter(({ kind }) => kind === 'script')
  pair(scripts, digest, digest)

  const isPending = (step: DigestedStep, entry = matches.get(step)): boolean => {
    if (!runsCode(step)) return step.kind === 'sql' && !entry
    return !step.known || entry?.digest !== step.digest || (entry.content ?? step.imports) !== step.imports
  }
  const gone = [...unmatched].filter(({ kind, name }) => (kind ? kind === 'sql' : /^\S+\.sql$/i.test(name)))
  return {
    matches,
    pending: migrations.filter((step) => isPending(step)),
    extra: [
      ...gone.map((entry) => `migration ${entry.name}`),
      ...edited.map((step) => `another version of ${step.name}`),
    ],
  }
}

export function entryOf(request: CopyRequest, step: DigestedStep): Applied {
  const { name, kind, digest } = step
  return { name, kind, digest, content: step.imports ?? contentOf(request, step) }
}

/** Line endings, indentation and comment lines, which often hold the file's own name, make no other migration. */
export function contentOf({ project, store }: CopyRequest, { kind, name }: DigestedStep): string | undefined {
  if (kind !== 'sql') return undefined
  const { text } = readSqlFile(project.worktree.root, name, 'or bytes')
  const lines = store.withoutComments?.(text) ?? text.replace(COMMENT_LINES, '')
  return keyOf([lines.replace(/\s+/g, ' ').trim()])
}
