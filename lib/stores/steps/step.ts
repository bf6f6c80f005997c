import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { textOfStep } from '../../config/names.ts'
import type { Database, Project, SeedStep } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import type { NamedStore } from '../store.ts'

export interface Step {
  kind: 'sql' | 'script' | 'fixture' | 'command'
  /** A file's path from the root of the worktree, or the command. */
  name: string
}

/** The files that an engine can load by itself. */
export interface StepFiles {
  sql: boolean
  /** A whole database in a file, and the suffixes of the files beside it that are part of it. */
  fixture?: { ending: RegExp; suffixes: string[] }
}

/**
 * Tells the kinds of step apart, spells out the globs, and gives each to one of `stores`: the one that it names, or
 * the first that can load it. `key` is their place in the config.
 */
export function resolveSteps(
  project: Project,
  stores: NamedStore[],
  key: string,
  steps: SeedStep[],
): (Step & { database: string })[] {
  const { root } = project.worktree
  const reject = (problem: string, hint: string): never => {
    throw new HarnessError({ code: 'config', message: `${project.file}: ${key} ${problem}`, hint })
  }
  return steps.flatMap((given) => {
    const text = textOfStep(given).trim()
    const named = typeof given === 'string' ? undefined : given.database
    const candidates = stores.filter(({ database }) => (named ?? database.id) === database.id)
    const loader = candidates.find(({ engine }) => canLoad(engine.files, text))
    const database = (loader ?? candidates[0])?.database.id ?? ''
    const engines = [...new Set(candidates.map((store) => store.database.engine))].join(' or ')
    const kind = /\.sql$/i.test(text) ? 'sql' : /\.[cm]?[jt]s$/.test(text) ? 'script' : loader && 'fixture'
    if (!kind && isDataFile(resolve(root, text))) {
      reject(
        `names ${text}, which is neither executable nor a file that ${project.databases.length > 0 ? engines : 'harness'} can load`,
        'Use a .sql file, a script, or a command that loads it',
      )
    }
    const names = kind ? filesNamed(root, text) : []
    // `node seed.js` ends like a script.
    if (!kind || (names.length === 0 && /\s/.test(text)))
      return [{ kind: 'command' as Step['kind'], name: text, database }]
    if (names.length === 0) reject(`names ${text}, which matches no file`, 'Paths start at the root of the worktree')
    if (kind === 'sql' && !loader && project.databases.length > 0)
      reject(`names ${text}, but ${engines} runs no SQL`, 'Use a script or a command')
    if (kind === 'sql' && !loader)
      reject(`names ${text}, but there is no database to run it on`, 'Add a database to the config')
    return names.map((name) => ({ kind, name, database }))
  })
}

/** Whether an engine loads such a file by itself. */
export function canLoad({ sql, fixture }: StepFiles, name: string): boolean {
  return /\.sql$/i.test(name) ? sql : Boolean(fixture?.ending.test(name))
}

/** Whether the step is a program, which may read more than its own file. */
export function runsCode({ kind }: Step): boolean {
  return kind === 'command' || kind === 'script'
}

export function timeoutError({ name }: Step, { key, timeout }: Database, detail?: string[]): HarnessError {
  return new HarnessError({
    code: 'step-timed-out',
    message: `The step ${name} timed out after ${timeout}s`,
    detail,
    hint: `If it is only slow, raise ${key}.timeout`,
  })
}

function isDataFile(path: string): boolean {
  return existsSync(path) && (statSync(path).mode & 0o111) === 0
}

/** Numbers sort by value, so that `2_users.sql` comes before `10_orders.sql`. */
function filesNamed(root: string, text: string): string[] {
  if (existsSync(resolve(root, text))) return [text.replace(/^\.\//, '')]
  const padded = (name: string): string => `${name.replace(/\d+/g, (digits) => digits.padStart(24, '0'))}\0${name}`
  return globSync(text, { cwd: root, expandDirectories: false })
    .map((name) => ({ name, rank: padded(name) }))
    .toSorted((a, b) => (a.rank < b.rank ? -1 : 1))
    .map(({ name }) => name)
}
