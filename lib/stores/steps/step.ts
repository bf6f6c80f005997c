import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import type { Address } from '../postgres/address.ts'
import type { Kept } from './sql-file.ts'

export interface Step {
  kind: 'sql' | 'script' | 'fixture' | 'command'
  /** A file's path from the root of the worktree, or the command. */
  name: string
}

/** The database that a step runs on. */
export interface Target<A extends Address = Address> {
  address: A
  /** Stands in for the stack's runtime directory. What steps write to its `data` belongs to the seed. */
  dir?: string
  /** The data can't be built again, so a SQL file is applied whole or not at all. */
  kept?: Kept
}

const ENDINGS: [RegExp, Step['kind']][] = [
  [/\.sql$/i, 'sql'],
  [/\.[cm]?[jt]s$/, 'script'],
  [/\.(sqlite3?|db3?)$/i, 'fixture'],
]

/** Tells the kinds of step apart, and spells out the globs. `key` is their place in the config. */
export function resolveSteps({ worktree, file, database }: Project, key: string, texts: string[]): Step[] {
  const reject = (problem: string, hint: string): never => {
    throw new HarnessError({ code: 'config', message: `${file}: ${key} ${problem}`, hint })
  }
  return texts.flatMap((given): Step[] => {
    const text = given.trim()
    const kind = ENDINGS.find(([ending]) => ending.test(text))?.[1]
    const names = kind ? filesNamed(worktree.root, text) : []
    // `node seed.js` ends like a script.
    if (!kind || (names.length === 0 && /\s/.test(text))) return [{ kind: 'command', name: text }]
    if (names.length === 0) reject(`names ${text}, which matches no file`, 'Paths start at the root of the worktree')
    if (kind === 'fixture' && database?.engine !== 'sqlite')
      reject(`names the SQLite fixture ${text}, but the engine is postgres`, 'Use a .sql file, such as from pg_dump')
    return names.map((name) => ({ kind, name }))
  })
}

/** Whether harness can't see what the step reads. */
export function isOpaque({ kind }: Step): boolean {
  return kind === 'command' || kind === 'script'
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
