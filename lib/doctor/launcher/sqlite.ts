import type { Database } from 'node-sqlite3-wasm'
import type { Watch } from './watch.ts'

const TABLES = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
/** Tables not seeded again: a DROP would have removed the table's trigger, and an INSERT its row in harness_check. */
const UNTOUCHED = `
  SELECT harness_check.name FROM harness_check JOIN sqlite_schema
  ON type = 'trigger' AND sqlite_schema.name = 'harness_check_' || harness_check.rowid`

/** Gives each table a trigger that records an INSERT. Comparing rows would miss a second, identical seeding. */
export async function watchSqlite(path: string): Promise<Watch> {
  const parts = await withFile(path, (database) => {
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

async function withFile<T>(path: string, work: (database: Database) => T): Promise<T> {
  const database = new (await import('node-sqlite3-wasm')).Database(path)
  try {
    // harness's SQLite can read a write-ahead log only in exclusive mode.
    database.exec('PRAGMA locking_mode = exclusive')
    return work(database)
  } finally {
    database.close()
  }
}

function namesOf(database: Database, sql: string): string[] {
  return database.all(sql).map(({ name }) => name as string)
}

function quoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`
}
