import { HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import type { Address, CopyRequest } from '../store.ts'
import { addressOn, databaseIn } from './address.ts'
import { administer, queries, quoted, select } from './connect.ts'

/** The databases that every server has. */
const SYSTEM = ['mysql', 'sys', 'information_schema', 'performance_schema']

/** Makes the database at `address`, unless it is there. */
export function createDatabase({ database: { key, locale } }: CopyRequest, { url }: Address): Promise<void> {
  const name = databaseIn(url)
  const reject = (message: string, hint: string): never => {
    throw new HarnessError({ code: 'config', message, hint })
  }
  if (SYSTEM.includes(name.toLowerCase())) reject(`MySQL has a database of its own called ${name}`, `Set ${key}.name`)
  return administer(addressOn(url).url, async (client) => {
    const statement = `CREATE DATABASE IF NOT EXISTS ${quoted(name)}${locale ? ` COLLATE ${quoted(locale)}` : ''}`
    if (await client.query(statement).catch(expecting(['ER_UNKNOWN_COLLATION']))) return
    reject(`${key}.locale is ${locale}, and the server has no such collation`, 'Name one such as utf8mb4_unicode_ci')
  })
}

export async function databaseExists({ url }: Address): Promise<boolean> {
  const sql = 'SELECT 1 FROM information_schema.schemata WHERE schema_name = ?'
  return (await administer(addressOn(url).url, (client) => select(client, sql, [databaseIn(url)]))).length > 0
}

/** A server that stops right after a seed would go on planning queries for empty tables. */
export function gatherStatistics(server: string): Promise<void> {
  return administer(server, async (client) => {
    const tables = await select<{ db: string; name: string }>(
      client,
      `SELECT table_schema AS db, table_name AS name FROM information_schema.tables
      WHERE table_schema NOT IN (?) AND table_type = 'BASE TABLE'`,
      [SYSTEM],
    )
    await queries(
      client,
      tables.map(({ db, name }) => `ANALYZE LOCAL TABLE ${quoted(db, name)}`),
    )
  })
}
