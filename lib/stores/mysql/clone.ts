import { administer, queries, quoted } from './connect.ts'
import { COPYING, createAll, definitionsOf, isBlurred } from './definitions.ts'
import { allRows, columnList, countersOf, restoreCounters, tablesOf } from './tables.ts'

/** How long the source's open transactions may take to end. */
const LOCK_SECONDS = 30

/**
 * Copies all of `from` into `to`, which is empty or not there yet. The rows are those of one moment, for which writers
 * to `from` wait. After a failure, the caller drops `to`.
 */
export function cloneDatabase(serverUrl: string, from: string, to: string): Promise<void> {
  return administer(serverUrl, async (client) => {
    await queries(client, [COPYING, `SET lock_wait_timeout = ${LOCK_SECONDS}`, `USE ${quoted(from)}`])
    const definitions = (await definitionsOf(client)).map((one) =>
      isBlurred(one) ? { ...one, original: quoted(from, one.name) } : one,
    )
    const tables = await tablesOf(client)
    const firstOther = definitions.findLastIndex(({ kind }) => /^(DATABASE|SEQUENCE|TABLE)$/.test(kind)) + 1
    await queries(client, [`CREATE DATABASE IF NOT EXISTS ${quoted(to)}`, `USE ${quoted(to)}`])
    await createAll(client, definitions.slice(0, firstOther), definitions)

    const sequences = definitions.filter(({ kind }) => kind === 'SEQUENCE')
    const locks = [...tables, ...sequences].map(({ name }) => `${quoted(from, name)} READ, ${quoted(to, name)} WRITE`)
    const copies = tables.map(
      (table) =>
        `INSERT INTO ${quoted(to, table.name)} (${columnList(table)}) SELECT ${columnList(table)} FROM ${allRows(table, from)}`,
    )
    if (tables.length > 0)
      await queries(client, [
        'SET autocommit = 0',
        `LOCK TABLES ${locks.join()}`,
        ...copies,
        'COMMIT',
        'UNLOCK TABLES',
        'SET autocommit = 1',
      ])

    await client.query(`USE ${quoted(from)}`)
    const counters = await countersOf(client)
    await client.query(`USE ${quoted(to)}`)
    await restoreCounters(client, counters)
    // Triggers come after the rows, so that they don't fire.
    await createAll(client, definitions.slice(firstOther), definitions)
  })
}
