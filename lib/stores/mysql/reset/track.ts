import { digest } from '../../../worktree/identity.ts'
import type { Address } from '../../store.ts'
import { administer, databaseIn, queries, quoted, select, type Client } from '../connect.ts'
import { COPYING, definitionsOf, isBlurred, type Definition } from '../definitions.ts'
import { allRows, columnList, countersOf, tablesOf, type Table } from '../tables.ts'

// The ledger is a second database with a copy of the seed's rows and definitions. Nothing is added to the app's own.

export interface SeedTable extends Table {
  count: number
  /** The table in the ledger that has its rows, if it has any. */
  copy?: string
}

export interface Seed {
  definitions: Definition[]
  tables: SeedTable[]
  counters: string[]
}

/** It starts with the database's name, so that the same grant covers both. */
export function ledgerOf(database: string): string {
  return database.length <= 58 ? `${database}_reset` : `${database.slice(0, 49)}_${digest(database, 8)}_reset`
}

/** Takes the database as it is now for the seed. */
export function track({ url }: Address): Promise<void> {
  const database = databaseIn(url)
  const ledger = ledgerOf(database)
  return administer(url, async (client) => {
    await queries(client, [COPYING, `DROP DATABASE IF EXISTS ${quoted(ledger)}`, `CREATE DATABASE ${quoted(ledger)}`])
    const found = await tablesOf(client)
    const counts = await queries<{ count: number }>(
      client,
      found.map((table) => `SELECT COUNT(*) AS count FROM ${allRows(table, database)}`),
    )
    const tables = found.map((table, index): SeedTable => {
      const count = Number(counts[index]?.[0]?.count)
      // Only InnoDB keeps rows in the order of their key. The others are refilled whole, to keep theirs.
      const key = table.engine === 'InnoDB' && !table.isVersioned ? table.key : []
      return { ...table, key, count, copy: count > 0 ? `seed_rows_${index}` : undefined }
    })
    const definitions = (await definitionsOf(client)).map((one, index) =>
      isBlurred(one) ? { ...one, original: quoted(ledger, `seed_table_${index}`) } : one,
    )
    const seed: Seed = { definitions, tables, counters: await countersOf(client) }
    await queries(client, [
      // A sequence forgets the values that it had cached, as it will at each reset.
      ...seed.counters.filter((statement) => statement.startsWith('ALTER SEQUENCE')),
      ...definitions.flatMap(({ name, original }) => (original ? `CREATE TABLE ${original} LIKE ${quoted(name)}` : [])),
      ...tables.flatMap((table) => (table.copy ? copyOf(table, database, quoted(ledger, table.copy)) : [])),
      `CREATE TABLE ${quoted(ledger, 'seed')} (json longblob) SELECT X'${Buffer.from(JSON.stringify(seed)).toString('hex')}' AS json`,
    ])
  })
}

/** It works when the database itself has gone. */
export async function untrack({ url }: Address): Promise<void> {
  await administer(serverOf(url), (client) =>
    client.query(`DROP DATABASE IF EXISTS ${quoted(ledgerOf(databaseIn(url)))}`),
  )
}

export async function readSeed(client: Client, database: string): Promise<Seed> {
  const [row] = await select<{ json: Buffer }>(client, `SELECT json FROM ${quoted(ledgerOf(database), 'seed')}`)
  return JSON.parse(String(row?.json))
}

export function serverOf(url: string): string {
  return Object.assign(new URL(url), { pathname: '/' }).href
}

function copyOf(table: SeedTable, database: string, copy: string): string {
  const key = table.key.length > 0 ? `(PRIMARY KEY (${table.key.map((name) => quoted(name)).join()}))` : ''
  // A row of another engine may be too wide for InnoDB.
  const engine = table.engine === 'InnoDB' ? 'InnoDB' : 'MyISAM'
  return `CREATE TABLE ${copy} ${key} ENGINE = ${engine} SELECT ${columnList(table)} FROM ${allRows(table, database)} USE INDEX ()`
}
