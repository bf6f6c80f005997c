import { expecting } from '../../errors/expected.ts'
import { derivedNames } from '../existing.ts'
import type { Address } from '../store.ts'
import { addressOn, databaseIn } from './address.ts'
import { administer, quoted, select, type Client } from './connect.ts'

/** Seconds that a drop waits for a session that it could not end. */
const LOCK_TIMEOUT = 5

/** Seconds to wait for a connection. Short, since every `up` and `test` sweeps. */
const CONNECT_TIMEOUT = 2

/** What a user who may not see or change the server's accounts is told. */
const NOT_ALLOWED = ['ER_TABLEACCESS_DENIED_ERROR', 'ER_DBACCESS_DENIED_ERROR', 'ER_SPECIFIC_ACCESS_DENIED_ERROR']

/** These outlive their database. */
const GRANTS =
  "SELECT db, '' AS tbl, user, host FROM mysql.db UNION ALL SELECT db, table_name, user, host FROM mysql.tables_priv"

export function dropDatabase({ url }: Address): Promise<void> {
  return administer(addressOn(url).url, (client) => drop(client, databaseIn(url)))
}

/** Drops a database from an existing server, with the databases and users that programs derived from it, and their grants. */
export function dropFromServer({ url }: Address, temporary: boolean): Promise<void> {
  const derived = new RegExp(derivedNames(databaseIn(url), temporary))
  const work = async (client: Client): Promise<void> => {
    await drop(client, databaseIn(url))
    const all = await select<{ name: string }>(client, 'SELECT schema_name AS name FROM information_schema.schemata')
    for (const { name } of all) if (derived.test(name)) await drop(client, name)
    await dropAccess(client, derived).catch(expecting(NOT_ALLOWED))
  }
  return administer(addressOn(url).url, work, CONNECT_TIMEOUT)
}

/** Ends its sessions first, since a transaction that has only read a table would hold up the drop. */
async function drop(client: Client, name: string): Promise<void> {
  const sessions = 'SELECT id AS id FROM information_schema.processlist WHERE db = ?'
  for (const { id } of await select<{ id: number }>(client, sessions, [name]))
    await client.query(`KILL ${id}`).catch(expecting(['ER_NO_SUCH_THREAD', 'ER_KILL_DENIED_ERROR']))
  await client.query(`SET foreign_key_checks = 0, lock_wait_timeout = ${LOCK_TIMEOUT}`)
  await client.query(`DROP DATABASE IF EXISTS ${quoted(name)}`)
}

async function dropAccess(client: Client, derived: RegExp): Promise<void> {
  for (const [user = '', host] of await textsOf(client, 'SELECT user, host FROM mysql.user'))
    if (derived.test(user)) await client.query('DROP USER IF EXISTS ?@?', [user, host])
  for (const [database = '', table, user = '', host = ''] of await textsOf(client, GRANTS)) {
    if (!derived.test(database.replaceAll('\\', ''))) continue
    const object = table ? quoted(database, table) : `${quoted(database)}.*`
    for (const what of ['ALL', 'GRANT OPTION']) {
      await client
        .query(`REVOKE ${what} ON ${object} FROM ${quoted(user)}@${quoted(host)}`)
        .catch(expecting(['ER_NONEXISTING_GRANT', 'ER_NONEXISTING_TABLE_GRANT', 'ER_NO_SUCH_TABLE']))
    }
  }
}

/** Some servers give the columns of their own tables as bytes. */
async function textsOf(client: Client, sql: string): Promise<string[][]> {
  return (await select<object>(client, sql)).map((row) => Object.values(row).map(String))
}
