import { closeSync, openSync, readSync } from 'node:fs'
import type { Database } from 'node-sqlite3-wasm'
import type { Watch } from '../store.ts'
import { quoted, withFile } from './file.ts'

const TABLES = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
/** Tables not seeded again: a DROP would have removed the table's trigger, and an INSERT its row in harness_check. */
const UNTOUCHED = `
  SELECT harness_check.name FROM harness_check JOIN sqlite_schema
  ON type = 'trigger' AND sqlite_schema.name = 'harness_check_' || harness_check.rowid`

export function watchFiles(paths: string[]): Watch[] {
  return paths.filter(isDatabase).map(watch)
}

/** Gives each table a trigger that records an INSERT. Comparing rows would miss a second, identical seeding. */
function watch(path: string): Watch {
  const parts = withFile(path, (database) => {
    const tables = namesOf(database, TABLES).filter((name) => database.get(`SELECT 1 FROM ${quoted(name)} LIMIT 1`))
    database.exec('CREATE TABLE harness_check (name TEXT)')
    for (const name of tables) {
      const { lastInsertRowid: row } = database.run('INSERT INTO harness_check VALUES (?)', name)
      database.exec(`CREATE TRIGGER harness_check_${row} AFTER INSERT ON ${quoted(name)}
        BEGIN DELETE FROM harness_check WHERE rowid = ${row}; END`)
    }
    return tables
  })
  const rewritten = (database: Database): string[] => {
    const untouched = namesOf(database, TABLES).includes('harness_check') ? namesOf(database, UNTOUCHED) : []
    return parts.filter((name) => !untouched.includes(name))
  }
  return { parts, rewritten: () => withFile(path, rewritten) }
}

function isDatabase(path: string): boolean {
  const header = Buffer.alloc(16)
  const file = openSync(path, 'r')
  readSync(file, header)
  closeSync(file)
  return header.toString() === 'SQLite format 3\0'
}

function namesOf(database: Database, sql: string): string[] {
  return database.all(sql).map(({ name }) => name as string)
}
