import { chmodSync, existsSync, readFileSync, renameSync, statSync } from 'node:fs'
import { basename } from 'node:path'
import type { Database } from 'node-sqlite3-wasm'
import { HarnessError } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { quote } from '../../process/shell.ts'
import { copyFile } from '../copy-tree.ts'
import { sqlError, unfinishedError, type Kept, type SqlFile } from '../steps/sql-file.ts'
import { statementsOf, type Dialect } from '../steps/statements.ts'
import { driver } from './driver.ts'
import { runWithProgram, type RunOptions } from './program.ts'

export const DIALECT: Dialect = {
  tokens: { '`': ['quoted', /`[^`]*`?/y], '[': ['quoted', /\[[^\]]*\]?/y] },
  opensBody: /^create (temp(orary)? )?trigger .*\bbegin$/,
}

const COMPANIONS = ['-wal', '-shm', '-journal']

const NOT_IN_THIS_BUILD = /^no such (function|module|collation sequence|tokenizer|table: (main\.)?generate_series)/

/**
 * Opens a file that no program has open: this build of SQLite locks with a folder, which native ones ignore.
 * Closing it folds a `-wal` file into the database.
 */
export function withFile<T>(file: string, work: (database: Database) => T): T {
  requireSettled(file)
  removeTree(`${file}.lock`)
  const database = new driver.Database(file)
  try {
    // Without shared memory, only an exclusive connection can read a WAL. The shell leaves foreign keys off too.
    database.exec('PRAGMA locking_mode = exclusive; PRAGMA foreign_keys = off')
    return work(database)
  } finally {
    database.close()
  }
}

/** For a caller's own queries. An exclusive connection would keep its cache through a reset, so WAL mode is left first. */
export function openForUser(file: string): Database {
  withFile(file, (database) => database.exec('PRAGMA journal_mode = delete'))
  return new driver.Database(file)
}

/** Replaces `to` with one file that has all the rows of `from`, which is never opened. `edit` changes the copy first. */
export function copyDatabase(from: string, to: string, edit?: (database: Database) => void): void {
  requireSettled(from)
  const draft = `${to}.draft`
  for (const suffix of ['', '-wal']) {
    removeTree(draft + suffix)
    if (!existsSync(from + suffix)) continue
    copyFile(from + suffix, draft + suffix)
    chmodSync(draft + suffix, 0o600)
  }
  try {
    withFile(draft, (database) => {
      readSchema(database)
      edit?.(database)
    })
  } catch (error) {
    removeTree(draft)
    if (!(error instanceof driver.SQLite3Error)) throw error
    const hint = 'If it is kept in Git LFS, run git lfs pull'
    throw new HarnessError({ code: 'step-failed', message: `${basename(from)}: ${error.message}`, hint })
  }
  moveDatabase(draft, to)
}

/** Kept data is changed in a copy, which takes its place once the whole file has run. */
export function applyFile(file: string, sql: SqlFile, { kept, timeout }: { kept?: Kept; timeout?: number } = {}): void {
  if (!kept) return runFile(file, sql, { settings: 'PRAGMA synchronous = off;', timeout })
  // Folding the log in first means that no moment has the old database without it.
  withFile(file, readSchema)
  const next = `${file}.next`
  try {
    copyDatabase(file, next)
    runFile(next, sql, { settings: '', timeout })
    withFile(next, readSchema)
    kept.beforeCommit(inodeOf(next))
    moveDatabase(next, file)
  } finally {
    for (const suffix of ['', ...COMPANIONS]) removeTree(next + suffix)
  }
}

/** A commit is the copy's move into place, so its inode stands for the transaction. */
export function inodeOf(file: string): string {
  return String(statSync(file, { bigint: true }).ino)
}

export function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`
}

function runFile(file: string, sql: SqlFile, options: RunOptions): void {
  const module = withFile(file, (database) => {
    const missing = missingModule(database, sql)
    if (!missing) runStatements(database, sql, options.settings)
    return missing
  })
  if (module) runWithProgram(file, sql, module, options)
}

/** A kind of virtual table, such as rtree or fts4, that the file or the database uses and this build lacks. */
function missingModule(database: Database, { text }: SqlFile): string | undefined {
  const present = database.all('PRAGMA module_list').map(({ name }) => name)
  const tables = database.all("SELECT sql FROM sqlite_schema WHERE type = 'table' AND rootpage = 0")
  const statements = /\bvirtual\b/i.test(text) ? Array.from(statementsOf(text, DIALECT), ({ text }) => text) : []
  return [...tables.map(({ sql }) => sql as string), ...statements]
    .map((statement) => /^create\s+virtual\s+table\b.*?\busing\s+\W?(\w+)/is.exec(statement)?.[1]?.toLowerCase())
    .find((module) => module && !present.includes(module))
}

function runStatements(database: Database, sql: SqlFile, settings: string): void {
  database.exec(settings)
  for (const { text, offset } of statementsOf(sql.text, DIALECT)) {
    try {
      database.exec(text)
    } catch (error) {
      if (!(error instanceof driver.SQLite3Error)) throw error
      const mayBeValid = text.startsWith('.') || NOT_IN_THIS_BUILD.test(error.message)
      throw sqlError(sql, { offset, message: error.message, hint: mayBeValid ? commandStepHint(sql) : undefined })
    }
  }
  if (database.inTransaction) throw unfinishedError(sql)
}

function commandStepHint({ name }: SqlFile): string {
  const step = `sqlite3 -bail "$DATABASE_PATH" < ${quote(name)}`
  return `harness's SQLite has no extensions or dot commands. If the line is right, make it a seed step: ${step}`
}

function readSchema(database: Database): void {
  database.get('SELECT count(*) FROM sqlite_schema')
}

function moveDatabase(from: string, to: string): void {
  // A log that outlived its database would be replayed onto this one.
  for (const suffix of COMPANIONS) removeTree(to + suffix)
  renameSync(from, to)
}

/** A journal that starts with its magic number has to be rolled back, which this build of SQLite never does. */
function requireSettled(file: string): void {
  if (!unless(MISSING, () => readFileSync(`${file}-journal`))?.[0]) return
  throw new HarnessError({
    code: 'step-failed',
    message: `${basename(file)} has a transaction that never finished`,
    hint: `Any program that reads it rolls that back. For one, run sqlite3 ${quote(file)} .tables`,
  })
}
