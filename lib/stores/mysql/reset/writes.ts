import { queries, select, type Client } from '../connect.ts'
import { allRows } from '../tables.ts'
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
  /** The time of the last write to each table that had the seed's rows, if a further one would have a later time. */
  readonly #clean = new Map<string, number>()
  #stamps = new Map<string, Stamp>()
  #reprepared: string | undefined

  constructor(client: Client) {
    this.#client = client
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
    this.#clean.clear()
    for (const table of tables.filter(isWatchable)) {
      const { written, now } = this.#stamps.get(table.name) ?? { now: 0 }
      // InnoDB's clock may lag a little behind the server's.
      if (written && written < now - 1 && !repaired.has(table)) this.#clean.set(table.name, written)
    }
    this.#reprepared = (await this.#probe()).reprepared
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
