import { chmodSync, existsSync, readFileSync, renameSync } from 'node:fs'
import { basename } from 'node:path'
import { Database, SQLite3Error } from 'node-sqlite3-wasm'
import { HarnessError } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { quote } from '../../process/shell.ts'
import { copyFile } from '../copy-tree.ts'
import { sqlError, unfinishedError, type SqlFile } from '../steps/sql-file.ts'
import { statementsOf } from '../steps/statements.ts'

/**
 * Opens a file that no program has open: this build of SQLite locks with a folder, which native ones ignore.
 * Closing it folds a `-wal` file into the database.
 */
export function withFile<T>(file: string, work: (database: Database) => T): T {
  requireSettled(file)
  removeTree(`${file}.lock`)
  const database = new Database(file)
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
  return new Database(file)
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
      database.get('SELECT count(*) FROM sqlite_schema')
      edit?.(database)
    })
  } catch (error) {
    removeTree(draft)
    if (!(error instanceof SQLite3Error)) throw error
    const hint = 'If it is kept in Git LFS, run git lfs pull'
    throw new HarnessError({ code: 'step-failed', message: `${basename(from)}: ${error.message}`, hint })
  }
  // A log that outlived its database would be replayed onto this one.
  for (const suffix of ['-wal', '-shm', '-journal']) removeTree(to + suffix)
  renameSync(draft, to)
}

/** Kept data is changed in a copy, which takes its place once the whole file has run. */
export function applyFile(file: string, sql: SqlFile, kept: boolean): void {
  if (!kept) return withFile(file, (database) => runStatements(database, sql, 'PRAGMA synchronous = off'))
  // Folding the log in first means that no moment has the old database without it.
  withFile(file, (database) => database.get('SELECT count(*) FROM sqlite_schema'))
  copyDatabase(file, file, (database) => runStatements(database, sql))
}

export function runStatements(database: Database, sql: SqlFile, preamble: string = ''): void {
  database.exec(preamble)
  for (const { text, offset } of statementsOf(sql.text, 'sqlite')) {
    try {
      database.exec(text)
    } catch (error) {
      throw error instanceof SQLite3Error ? sqlError(sql, { offset, message: error.message }) : error
    }
  }
  if (database.inTransaction) throw unfinishedError(sql)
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
