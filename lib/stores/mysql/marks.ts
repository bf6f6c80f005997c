import { randomUUID } from 'node:crypto'
import { expecting } from '../../errors/expected.ts'
import { until } from '../../process/until.ts'
import { keyOf } from '../../worktree/digests.ts'
import { administer, databaseIn, select, type Client } from './connect.ts'
import { COPYING, definitionsOf } from './definitions.ts'

// MySQL can't say how a transaction ended. So while a file runs on kept data, each of its commits includes a row of a
// table. DDL commits before that row does, so there the definitions that it names are evidence too.

/** It is there only while a file runs, or after one was killed. */
export const MARKS = 'harness_commits'

/** The id of a commit, as JSON. */
interface Mark {
  id: string
  /** What the statement may change, if not everything, and a digest of those before it ran. */
  names?: string[]
  before?: string
}

/** The id to announce, and the statement that must be part of the commit. */
export function newMark(evidence?: Omit<Mark, 'id'>): { transaction: string; insert: string } {
  const id = randomUUID()
  return { transaction: JSON.stringify({ id, ...evidence }), insert: `INSERT INTO ${MARKS} VALUES ('${id}')` }
}

export async function digestOfDefinitions(client: Client, names?: string[]): Promise<string> {
  await client.query(COPYING)
  return keyOf(await definitionsOf(client, (name) => name !== MARKS && (names?.includes(name.toLowerCase()) ?? true)))
}

/** `isRefused` says that the last statement failed, whatever it has changed. No file may be running. */
export async function isCommitted(client: Client, transaction: string, isRefused: boolean = false): Promise<boolean> {
  const { id, names, before }: Mark = JSON.parse(transaction)
  const rows = await select(client, `SELECT 1 FROM ${MARKS} WHERE id = ?`, [id]).catch(expecting(['ER_NO_SUCH_TABLE']))
  if (rows?.length) return true
  return !isRefused && before !== undefined && before !== (await digestOfDefinitions(client, names))
}

/** Ends the session that runs a file on this database, waits until the server has let it go, and takes its place. */
export async function takeOver(client: Client, url: string): Promise<void> {
  const lock = `harness_file_${keyOf([databaseIn(url)]).slice(0, 32)}`
  await until(async () => {
    const [row] = await select<{ isOurs: number; holder: number | null }>(
      client,
      'SELECT GET_LOCK(?, 0) AS isOurs, IS_USED_LOCK(?) AS holder',
      [lock, lock],
    )
    if (!row?.isOurs && row?.holder) await client.query(`KILL ${row.holder}`).catch(expecting(['ER_NO_SUCH_THREAD']))
    return row?.isOurs === 1
  })
}

export function hasCommitted({ url }: { url: string }, transaction: string): Promise<boolean> {
  return administer(url, (client) => takeOver(client, url).then(() => isCommitted(client, transaction)))
}
