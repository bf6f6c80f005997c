import { existsSync } from 'node:fs'
import type { Database } from 'node-sqlite3-wasm'
import { unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { until } from '../../process/until.ts'
import { nextToken } from '../steps/statements.ts'
import type { SchemaPart } from '../store.ts'
import { copyDatabase, DIALECT, quoted, withFile } from './file.ts'

/** Virtual tables and their shadows are left out, since reading one needs a module that this build may lack. */
const TABLES = `
  SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT LIKE 'sqlite!_%' ESCAPE '!'`

const HAS_EXPRESSION = 'i.partial OR EXISTS (SELECT 1 FROM pragma_index_info(i.name) WHERE name IS NULL)'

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
    || (SELECT group_concat(name, ', ') FROM pragma_index_info(i.name)) || ')', 'table ' || t.name, ''
  FROM tables t, pragma_index_list(t.name) i WHERE i.origin <> 'pk' AND NOT (${HAS_EXPRESSION})
  UNION ALL
  SELECT 'foreign key from ' || t.name || '.' || k."from" || ' to ' || k."table", 'table ' || t.name,
    json_array(k.on_update, k.on_delete)
  FROM tables t, pragma_foreign_key_list(t.name) k
  UNION ALL
  SELECT type || ' ' || name, iif(type = 'trigger', 'table ' || tbl_name, NULL), sql FROM sqlite_schema
  WHERE type IN ('view', 'trigger') OR sql LIKE 'CREATE VIRTUAL TABLE%'`

/** No pragma shows a check, or an index's expression or condition, so those are read from these statements. */
const STATEMENTS = `
  WITH tables AS (${TABLES})
  SELECT name AS "table", NULL AS kind, sql FROM tables JOIN sqlite_schema USING (name) WHERE type = 'table'
  UNION ALL
  SELECT t.name, iif(i."unique", 'unique index', 'index'), sql
  FROM tables t, pragma_index_list(t.name) i JOIN sqlite_schema s ON s.name = i.name
  WHERE s.type = 'index' AND (${HAS_EXPRESSION})`

interface Statement {
  table: string
  /** Null for the table's own statement. */
  kind: 'index' | 'unique index' | null
  sql: string
}

/** Seconds for which a file is read again if a service was writing to it. */
const PATIENCE = 3

export function schemaOf(file: string): Promise<SchemaPart[]> {
  return readCopy(file, (database) => [
    ...(database.all(PARTS) as unknown as SchemaPart[]),
    ...(database.all(STATEMENTS) as unknown as Statement[]).flatMap(expressionsOf),
  ])
}

export async function dump(file: string, read: (text: string) => void, limit: number = -1): Promise<void> {
  const textOf = (value: unknown): string => String(value instanceof Uint8Array ? Buffer.from(value) : value)
  await readCopy(file, (database) =>
    database.all(TABLES).map(({ name }) => {
      const rows = database.prepare(`SELECT * FROM ${quoted(name as string)} LIMIT ${limit}`)
      for (const row of rows.iterate()) read(`${Object.values(row).map(textOf).join('\t')}\n`)
      return rows.finalize()
    }),
  )
}

/** The stack's services may have the file itself open. */
async function readCopy<T>(file: string, work: (database: Database) => T[]): Promise<T[]> {
  if (!existsSync(file)) return []
  const copy = `${file}.read`
  const read = (): T[] => {
    copyDatabase(file, copy)
    return withFile(copy, work)
  }
  try {
    return (await until(() => unless(['step-failed', 'ENOENT'], read), { timeout: PATIENCE })) ?? read()
  } finally {
    removeTree(copy)
  }
}

function expressionsOf({ table, kind, sql }: Statement): SchemaPart[] {
  const words = wordsOf(sql)
  const names = kind
    ? [`${kind} on ${table} ${spelled(words.slice(words.indexOf('(')))}`]
    : words.flatMap((word, at) => (word === 'check' ? `check ${spelled(groupAt(words, at + 1))} on ${table}` : []))
  return names.map((name) => ({ name, parent: `table ${table}`, definition: '' }))
}

/** A statement's tokens, without what makes no difference: comments, case, and the quotes around names. */
function wordsOf(sql: string): string[] {
  const words: string[] = []
  for (let token = nextToken(sql, 0, DIALECT); token; token = nextToken(sql, token.end, DIALECT)) {
    const text = sql.slice(token.start, token.end)
    words.push(token.kind === 'string' ? text : text.toLowerCase().replace(/^["`[](?!check\W)(.*).$/, '$1'))
  }
  return words
}

/** The words from the parenthesis at `start` to the one that closes it. */
function groupAt(words: string[], start: number): string[] {
  let [end, depth] = [start, 0]
  do depth += Number(words[end] === '(') - Number(words[end] === ')')
  while (++end < words.length && depth > 0)
  return words.slice(start, end)
}

function spelled(words: string[]): string {
  return words.join(' ').replace(/(?<=\() | (?=[),])|(?<=[<>!|]) (?=[=>|])/g, '')
}
