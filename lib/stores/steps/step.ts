import { existsSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'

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

/** Tells the kinds of step apart, and spells out the globs. `key` is their place in the config. */
export function resolveSteps(project: Project, files: StepFiles, key: string, texts: string[]): Step[] {
  const { root } = project.worktree
  const reject = (problem: string, hint: string): never => {
    throw new HarnessError({ code: 'config', message: `${project.file}: ${key} ${problem}`, hint })
  }
  return texts.flatMap((given): Step[] => {
    const text = given.trim()
    const kind = kindOf(text, files)
    if (!kind && isDataFile(resolve(root, text))) {
      reject(
        `names ${text}, which is neither executable nor a file that ${project.database?.engine ?? 'harness'} can load`,
        'Use a .sql file, a script, or a command that loads it',
      )
    }
    const names = kind ? filesNamed(root, text) : []
    // `node seed.js` ends like a script.
    if (!kind || (names.length === 0 && /\s/.test(text))) return [{ kind: 'command', name: text }]
    if (names.length === 0) reject(`names ${text}, which matches no file`, 'Paths start at the root of the worktree')
    if (kind === 'sql' && !files.sql)
      reject(`names ${text}, but there is no database to run it on`, 'Add a database to the config')
    return names.map((name) => ({ kind, name }))
  })
}

/** Whether the step is a program, which may read more than its own file. */
export function runsCode({ kind }: Step): boolean {
  return kind === 'command' || kind === 'script'
}

export function timeoutError({ name }: Step, seconds: number, detail?: string[]): HarnessError {
  return new HarnessError({
    code: 'step-timed-out',
    message: `The step ${name} timed out after ${seconds}s`,
    detail,
    hint: 'If it is only slow, raise database.timeout',
  })
}

function kindOf(text: string, { fixture }: StepFiles): Step['kind'] | undefined {
  if (/\.sql$/i.test(text)) return 'sql'
  if (/\.[cm]?[jt]s$/.test(text)) return 'script'
  return fixture?.ending.test(text) ? 'fixture' : undefined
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
