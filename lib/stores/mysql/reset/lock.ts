import { HarnessError } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import { until } from '../../../process/until.ts'
import { select, type Client } from '../connect.ts'

export const LOCK_SECONDS = 3

export const LOCK_FAILURES: string[] = ['ER_LOCK_WAIT_TIMEOUT', 'ER_LOCK_DEADLOCK']

const NOT_ALLOWED = ['ER_SPECIFIC_ACCESS_DENIED_ERROR', 'ER_TABLEACCESS_DENIED_ERROR', 'ER_NO_SUCH_TABLE']

const HOLDERS = `SELECT 1 FROM performance_schema.metadata_locks WHERE object_type = 'TABLE' AND object_schema = DATABASE() LIMIT 1`

/**
 * Waits until no transaction has used these tables, and holds new ones back. A request that waits in the server's queue
 * can make it end the app's transaction as a deadlock, so the waiting is done here where the server allows that.
 */
export async function lockTables(client: Client, locks: string[], isMariadb: boolean): Promise<void> {
  if (locks.length === 0) return
  const attempt = async (): Promise<unknown> => {
    const holders = isMariadb ? [] : await select(client, HOLDERS).catch(expecting(NOT_ALLOWED))
    return (
      !holders?.length &&
      client.query(`LOCK TABLES ${locks.join()} ${isMariadb ? 'NOWAIT' : ''}`).catch(expecting(LOCK_FAILURES))
    )
  }
  if (!(await until(attempt, { timeout: LOCK_SECONDS - 0.05 }))) throw await blockedError(client)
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
