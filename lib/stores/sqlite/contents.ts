import { existsSync } from 'node:fs'
import { unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { until } from '../../process/until.ts'
import type { SchemaPart } from '../store.ts'
import { copyDatabase, withFile } from './file.ts'

/** Virtual tables and their shadows are left out, since reading one needs a module that this build may lack. */
const TABLES = `
  SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'`

/** Columns, keys and indexes are described by what they do, since equal ones can be written in many ways. */
const PARTS = `
  WITH tables AS (${TABLES})
  SELECT 'table ' || name AS name, NULL AS parent, '' AS definition FROM tables
  UNION ALL
  SELECT 'column ' || t.name || '.' || c.name, 'table ' || t.name,
    json_array(lower(c.type), c."notnull", c.dflt_value, c.pk, c.hidden)
  FROM tables t, pragma_table_xinfo(t.name) c
  UNION ALL
  SELECT iif(i."unique", 'unique index on ', 'index on ') || t.name || ' ('
    || (SELECT group_concat(coalesce(name, 'an expression'), ', ') FROM pragma_index_info(i.name)) || ')'
    || iif(i.partial, ' for some rows', ''), 'table ' || t.name, ''
  FROM tables t, pragma_index_list(t.name) i WHERE i.origin <> 'pk'
  UNION ALL
  SELECT 'foreign key from ' || t.name || '.' || k."from" || ' to ' || k."table", 'table ' || t.name,
    json_array(k.on_update, k.on_delete)
  FROM tables t, pragma_foreign_key_list(t.name) k
  UNION ALL
  SELECT type || ' ' || name, iif(type = 'trigger', 'table ' || tbl_name, NULL), sql FROM sqlite_schema
  WHERE type IN ('view', 'trigger') OR sql LIKE 'CREATE VIRTUAL TABLE%'`

/** Seconds for which a file is read again if a service was writing to it. */
const PATIENCE = 3

/** It reads a copy, since the stack's services may have the file open. */
export async function schemaOf(file: string): Promise<SchemaPart[]> {
  if (!existsSync(file)) return []
  const copy = `${file}.schema`
  const read = (): SchemaPart[] => {
    copyDatabase(file, copy)
    return withFile(copy, (database) => database.all(PARTS)) as unknown as SchemaPart[]
  }
  try {
    return (await until(() => unless(['step-failed', 'ENOENT'], read), { timeout: PATIENCE })) ?? read()
  } finally {
    removeTree(copy)
  }
}

export function dump(file: string, read: (text: string) => void): void {
  if (!existsSync(file)) return
  withFile(file, (database) => {
    for (const { name } of database.all(TABLES)) {
      const rows = database.prepare(`SELECT * FROM "${(name as string).replaceAll('"', '""')}"`)
      for (const row of rows.iterate()) read(`${Object.values(row).map(textOf).join('\t')}\n`)
      rows.finalize()
    }
  })
}

function textOf(value: unknown): string {
  return value instanceof Uint8Array ? Buffer.from(value).toString() : String(value)
}
