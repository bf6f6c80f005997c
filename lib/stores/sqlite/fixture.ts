import type { Database } from 'node-sqlite3-wasm'
import { removeTree } from '../../home/paths.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import type { Step } from '../steps/step.ts'
import { applyFile, withFile } from './file.ts'

const SHAPE = `
  SELECT s.type || ' ' || s.name || ' ' || coalesce(c.name, '') AS part
  FROM sqlite_schema s LEFT JOIN pragma_table_info(iif(s.rootpage, s.name, '')) c ON s.type = 'table'
  WHERE s.name NOT LIKE 'sqlite!_%' ESCAPE '!'`

/**
 * The migrations that a fixture, copied to `file`, still needs. A migration tool keeps its own history. SQL files
 * have none, so they are replayed on an empty database to find the last one that leads to the fixture's schema.
 */
export function migrationsAfterFixture(root: string, file: string, migrations: Step[]): Step[] {
  const firstOther = migrations.findIndex(({ kind }) => kind !== 'sql')
  const files = firstOther < 0 ? migrations : migrations.slice(0, firstOther)
  if (files.length === 0) return migrations
  const wanted = new Set(withFile(file, shapeOf))
  const replay = `${file}.replay`
  try {
    let best = { applied: 0, parts: 0 }
    for (const [index, { name }] of files.entries()) {
      applyFile(replay, readSqlFile(root, name))
      const shape = withFile(replay, shapeOf)
      const fits = shape.length >= best.parts && shape.every((part) => wanted.has(part))
      if (fits) best = { applied: index + 1, parts: shape.length }
    }
    return migrations.slice(best.applied)
  } finally {
    removeTree(replay)
  }
}

function shapeOf(database: Database): string[] {
  return database.all(SHAPE).map(({ part }) => part as string)
}
