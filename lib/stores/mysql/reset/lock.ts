import { HarnessError } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import { until } from '../../../process/until.ts'
import { queries, quoted, select, type Client } from '../connect.ts'

export const LOCK_SECONDS = 3

export const LOCK_FAILURES: string[] = ['ER_LOCK_WAIT_TIMEOUT', 'ER_LOCK_DEADLOCK']

export const NOT_ALLOWED: string[] = ['ER_SPECIFIC_ACCESS_DENIED_ERROR']

/**
 * Waits until no transaction has used these tables, and holds new ones back. `others` are further locks, as SQL.
 * A request that waits in the server's queue can make it end the app's transaction as a deadlock. MariaDB can be asked
 * again and again instead. MySQL can at least wait for each table's writers by a lock that lets them go first.
 */
export async function lockTables(
  { client, isMariadb }: { client: Client; isMariadb: boolean },
  names: string[],
  others: string[] = [],
): Promise<void> {
  if (names.length === 0) return
  const lock = `LOCK TABLES ${[...names.map((name) => `${quoted(name)} WRITE`), ...others].join()}`
  if (!isMariadb)
    return queries(client, [...names.map((name) => `LOCK TABLES ${quoted(name)} READ`), lock]).then(() => {})
  const attempt = (): Promise<unknown> => client.query(`${lock} NOWAIT`).catch(expecting(LOCK_FAILURES))
  // Busy tables may never be free all at once, so the last second is spent in the queue.
  if (!(await until(attempt, { timeout: LOCK_SECONDS - 1 }))) await client.query(`${lock} WAIT 1`)
}

/** Only a user with PROCESS can see which of the database's sessions have a transaction. */
export async function blockedError(client: Client): Promise<HarnessError> {
  const sessions = (condition: string): Promise<{ line: string }[]> =>
    select(
      client,
      `SELECT CONCAT('connection ', id, ' from ', host, ', ', IFNULL(CONCAT('running: ', LEFT(info, 120)), CONCAT('idle for ', time, 's'))) AS line
        FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND db = DATABASE() AND ${condition} ORDER BY time DESC LIMIT 5`,
    )
  const open = await sessions('id IN (SELECT trx_mysql_thread_id FROM information_schema.innodb_trx)').catch(
    expecting(NOT_ALLOWED),
  )
  return new HarnessError({
    code: 'reset-blocked',
    message: `The database can't be reset: a transaction is still open after ${LOCK_SECONDS}s`,
    detail: (open?.length ? open : await sessions('TRUE')).map(({ line }) => line),
    hint: 'Commit it or roll it back before the reset, even if it has only read',
  })
}
