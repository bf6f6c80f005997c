import { queries, quoted, select, type Client } from '../connect.ts'
import type { SeedTable } from './track.ts'

const STAMPS = `SELECT table_name AS name, UNIX_TIMESTAMP(update_time) AS written, UNIX_TIMESTAMP() AS now
  FROM information_schema.tables WHERE table_schema = DATABASE()`

const REPREPARED = "SHOW SESSION STATUS LIKE 'Com_stmt_reprepare'"

/**
 * Tells which tables can't have changed since they were last found to have the seed's rows. Triggers would miss
 * cascades, but InnoDB notes the second of each table's last write, and the server prepares a statement again after any
 * DDL on its tables. It belongs to one connection, which has the tables locked.
 */
export class WriteWatch {
  readonly #client: Client
  /** The time of the last write to each table that had the seed's rows, if a further one would have a later time. */
  #clean = new Map<string, number>()
  #stamps = new Map<string, { written: number | null; now: number }>()
  #reprepared: string | undefined

  constructor(client: Client) {
    this.#client = client
  }

  async suspectsAmong(tables: SeedTable[]): Promise<SeedTable[]> {
    if (this.#reprepared !== undefined && this.#reprepared !== (await this.#probe())) this.#clean.clear()
    const rows = await select<{ name: string; written: number | null; now: number }>(this.#client, STAMPS)
    this.#stamps = new Map(rows.map((row) => [row.name, row]))
    return tables.filter(
      ({ name }) => !this.#clean.has(name) || this.#clean.get(name) !== this.#stamps.get(name)?.written,
    )
  }

  /** InnoDB has no time for a table that it has only just opened, so that one needs a write before it can be trusted. */
  needsWrite(table: SeedTable): boolean {
    return isWatchable(table) && table.count > 0 && !this.#stamps.get(table.name)?.written
  }

  /** All of `tables` have the seed's rows now. */
  async settle(tables: SeedTable[], written: Set<SeedTable>): Promise<void> {
    const watched = tables.filter(isWatchable)
    this.#clean.clear()
    for (const table of watched) {
      const { written: time, now = 0 } = this.#stamps.get(table.name) ?? {}
      if (time && time < now - 1 && !written.has(table)) this.#clean.set(table.name, time)
    }
    if (this.#reprepared === undefined) {
      const probe = ['SELECT 1', ...watched.map(({ name }) => `SELECT 1 FROM ${quoted(name)} WHERE FALSE`)].join(
        ' UNION ALL ',
      )
      await select(this.#client, 'PREPARE probe FROM ?', [probe])
    }
    this.#reprepared = await this.#probe()
  }

  async #probe(): Promise<string | undefined> {
    return (await queries<{ Value: string }>(this.#client, ['EXECUTE probe', REPREPARED]))[1]?.[0]?.Value
  }
}

/** A partition can be emptied without a trace. */
function isWatchable({ engine, isPartitioned, isVersioned }: SeedTable): boolean {
  return engine === 'InnoDB' && !isPartitioned && !isVersioned
}
