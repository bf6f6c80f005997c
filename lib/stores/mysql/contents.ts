import { setTimeout } from 'node:timers/promises'
import type { Connection } from 'mysql2'
import type { Address, SchemaPart, Watch } from '../store.ts'
import { administer, databaseIn, queries, quoted, select, type Client } from './connect.ts'
import { COPYING, definitionsOf, labelOf, type Definition } from './definitions.ts'
import { MARKS } from './marks.ts'
import { allRows, columnList, tablesOf } from './tables.ts'

const NAME = '`(?:[^`]|``)+`'

const ESCAPES: Record<string, string> = { '\t': '\\t', '\n': '\\n', '\r': '\\r' }

export function schemaOf({ url }: Address): Promise<SchemaPart[]> {
  return administer(url, async (client) => {
    await client.query(COPYING)
    const [, ...definitions] = await definitionsOf(client, (name) => name !== MARKS)
    return definitions.flatMap((definition) =>
      definition.kind === 'TABLE' ? partsOfTable(definition) : partOf(definition),
    )
  })
}

export function dump({ url }: Address, read: (text: string) => void, limit?: number): Promise<void> {
  return administer(url, async (client) => {
    await client.query(COPYING)
    // Only the driver's inner connection can give rows one by one.
    const { connection } = client as Client & { connection: Connection }
    for (const table of await tablesOf(client)) {
      const sql = `SELECT ${columnList(table)} FROM ${allRows(table, databaseIn(url))} ${limit ? `LIMIT ${limit}` : ''}`
      for await (const row of connection.query({ sql, rowsAsArray: true, typeCast: false }).stream()) {
        const values = (row as (Buffer | null)[]).map(
          (value) => value?.toString().replace(/[\t\n\r]/g, (sign) => ESCAPES[sign] ?? sign) ?? '\\N',
        )
        read(`${values.join('\t')}\n`)
      }
    }
  })
}

/** The server knows to the second when a table was made or last written. Comparing rows would miss a second, identical seeding. */
export async function watch({ url }: Address): Promise<Watch> {
  const { parts, since } = await administer(url, async (client) => {
    await client.query(COPYING)
    const names = (await tablesOf(client)).map(({ name }) => name)
    const firstRows = await queries(
      client,
      names.map((name) => `SELECT 1 FROM ${quoted(name)} LIMIT 1`),
    )
    const [clock] = await select<{ now: number }>(client, 'SELECT UNIX_TIMESTAMP() AS now')
    return { parts: names.filter((_, index) => firstRows[index]?.length), since: clock?.now }
  })
  await setTimeout(1020)
  const untouched = `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = DATABASE()
    AND IFNULL(UNIX_TIMESTAMP(update_time), 0) <= ${since} AND IFNULL(UNIX_TIMESTAMP(create_time), 0) <= ${since}`
  const rewritten = async (client: Client): Promise<string[]> => {
    const [, rows = []] = await queries<{ name: string }>(client, [COPYING, untouched])
    return parts.filter((part) => !rows.some(({ name }) => name === part))
  }
  return { parts, rewritten: () => administer(url, rewritten) }
}

/** Who made it, and when an event first runs, differ between builds. */
function partOf(definition: Definition): SchemaPart {
  const { table, create } = definition
  const text = create
    .replace(new RegExp(` DEFINER=${NAME}(@${NAME})?`), '')
    .replace(/ (STARTS|ENDS|AT) '[\d :-]+'/g, '')
  return {
    name: labelOf(definition) + (table ? ` on ${table}` : ''),
    parent: table ? `table ${table}` : null,
    definition: text.replace(/\s+/g, ' '),
  }
}

/**
 * The server shows each column, index and constraint on a line. The last two are known by what they do, since tools may
 * name them differently each time. Partitions are left out, since they are often made for the current month.
 */
function partsOfTable({ name: table, create }: Definition): SchemaPart[] {
  const parent = `table ${table}`
  const lines = create.split('\n')
  const last = lines.findIndex((line) => line.startsWith(')'))
  // A column that names its table's collation is no different from one that doesn't.
  const usual = lines[last]?.replace(/.*? CHARSET=(\w+) COLLATE=(\w+).*/, ' CHARACTER SET $1 COLLATE $2') ?? ''
  const parts = lines.slice(1, last).map((line): SchemaPart => {
    const text = line.trim().replace(/,$/, '').replace(usual, '')
    const [, column, definition = ''] = new RegExp(`^(${NAME}) (.*)`).exec(text) ?? []
    if (column) return { name: `column ${table}.${column.slice(1, -1)}`, parent, definition }
    const unnamed = text.replace(new RegExp(`^CONSTRAINT ${NAME} |(?<=^(\\w+ )?KEY )${NAME} `), '').replaceAll('`', '')
    return { name: `${unnamed} on ${table}`, parent, definition: '' }
  })
  return [{ name: parent, parent: null, definition: lines[last] ?? '' }, ...parts]
}
