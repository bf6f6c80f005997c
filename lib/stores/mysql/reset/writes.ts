import { expecting } from '../../../errors/expected.ts'
import { queries, select, type Client } from '../connect.ts'
import { allRows, columnList } from '../tables.ts'
import { NOT_ALLOWED } from './lock.ts'
import type { SeedTable } from './track.ts'

interface Stamp {
  name: string
  written?: number | null
  now: number
}

const STAMPS = `SELECT table_name AS name, UNIX_TIMESTAMP(update_time) AS written, UNIX_TIMESTAMP() AS now
  FROM information_schema.tables WHERE table_schema = DATABASE()`

const REPREPARED = "SHOW SESSION STATUS LIKE 'Com_stmt_reprepare'"

/**
 * Tells which tables can't have changed since they were last found to have the seed's rows. Triggers would miss
 * cascades, but InnoDB notes the second of each table's last write. The server prepares a statement again after any DDL
 * on its tables, except MariaDB after a TRUNCATE, so that statement also lists those that are empty.
 * It belongs to one connection, which has the tables locked.
 */
export class WriteWatch {
  readonly #client: Client
  readonly #isMariadb: boolean
  /** The time of the last write to each table that had the seed's rows, if a further one would have a later time. */
  readonly #clean = new Map<string, number>()
  #stamps = new Map<string, Stamp>()
  #reprepared: string | undefined

  /** No write from here on can get an earlier time than this. */
  #horizon = 0
  #askedAt = 0

  constructor(client: Client, isMariadb: boolean) {
    this.#client = client
    this.#isMariadb = isMariadb
  }

  async suspectsAmong(database: string, tables: SeedTable[]): Promise<SeedTable[]> {
    if (this.#reprepared === undefined) await select(this.#client, 'PREPARE probe FROM ?', [probeOf(tables, database)])
    const { wrong, reprepared } = await this.#probe()
    if (reprepared !== this.#reprepared) this.#clean.clear()
    this.#stamps = new Map((await select<Stamp>(this.#client, STAMPS)).map((stamp) => [stamp.name, stamp]))
    const isClean = ({ name, count }: SeedTable, index: number): boolean =>
      !wrong.includes(index) &&
      (count === 0 || (this.#clean.has(name) && this.#clean.get(name) === this.#stamps.get(name)?.written))
    return tables.filter((table, index) => !isClean(table, index))
  }

  /** InnoDB has no time for a table that it has only just opened, so that one needs a write before it can be trusted. */
  needsWrite(table: SeedTable): boolean {
    return isWatchable(table) && !this.#stamps.get(table.name)?.written
  }

  /** All of `tables` have the seed's rows now. */
  async settle(tables: SeedTable[], repaired: Set<SeedTable>): Promise<void> {
    this.#reprepared = (await this.#probe()).reprepared
    const shapes = new Set(tables.filter(({ isPartitioned }) => isPartitioned).map(columnList))
    // A table that is exchanged with a partition takes that one's time.
    const watched = tables.filter(
      (table) => isWatchable(table) && !repaired.has(table) && !shapes.has(columnList(table)),
    )
    this.#clean.clear()
    for (const { name } of watched) {
      const { written, now } = this.#stamps.get(name) ?? { now: 0 }
      if (!written) continue
      // InnoDB's clock may lag a little behind the server's.
      if (written >= this.#horizon - 1 && written < now - 1 && this.#askedAt < now) await this.#moveHorizon(now)
      if (written < this.#horizon - 1) this.#clean.set(name, written)
    }
  }

  /**
   * MariaDB gives a write the time at which its transaction began, so those that are open count. Its list of them is
   * renewed only after a rest, and is new if it shows this very query. A user without PROCESS has every table compared.
   */
  async #moveHorizon(now: number): Promise<void> {
    this.#askedAt = now
    const ownStart = `MAX(IF(trx_mysql_thread_id = CONNECTION_ID() AND trx_query LIKE '%at ${now}%', trx_started, NULL))`
    const oldest = `SELECT TIMESTAMPDIFF(SECOND, MIN(trx_started), ${ownStart}) AS age FROM information_schema.innodb_trx`
    const rows = this.#isMariadb
      ? await select<{ age: number | null }>(this.#client, oldest).catch(expecting(NOT_ALLOWED))
      : [{ age: 0 }]
    const age = rows?.[0]?.age
    if (typeof age === 'number') this.#horizon = Math.max(this.#horizon, now - age)
  }

  async #probe(): Promise<{ wrong: number[]; reprepared: string | undefined }> {
    const [wrong = [], status] = await queries<{ place: number; Value: string }>(this.#client, [
      'EXECUTE probe',
      REPREPARED,
    ])
    return { wrong: wrong.map(({ place }) => Number(place)), reprepared: status?.[0]?.Value }
  }
}

/** Lists the tables that are empty and shouldn't be, or the other way round. */
function probeOf(tables: SeedTable[], database: string): string {
  const checks = tables.map(
    (table, index) =>
      `SELECT ${index} FROM DUAL WHERE ${table.count > 0 ? 'NOT' : ''} EXISTS (SELECT 1 FROM ${allRows(table, database)})`,
  )
  return ['SELECT -1 AS place', ...checks].join(' UNION ALL ')
}

/** A partition can be emptied without a trace. The probe alone tells about a table that should be empty. */
function isWatchable({ engine, isPartitioned, isVersioned, count }: SeedTable): boolean {
  return engine === 'InnoDB' && !isPartitioned && !isVersioned && count > 0
}
