import type { Client } from 'pg'
import { urlOf, type Address } from '../stores/postgres/address.ts'
import { HarnessError } from '../errors/error.ts'
import { silent } from '../errors/progress.ts'
import type { Variables } from '../process/shell.ts'
import { ENGINES } from '../stack/data/engines/engines.ts'
import { takeDatabase } from '../stack/data/spares.ts'
import { holdFor, wishOf, type DatabaseOptions } from '../stack/data/wish.ts'
import { ownVariables } from '../env/variables.ts'

export type { DatabaseOptions }

export interface Database extends AsyncDisposable {
  /** `postgres://…` or `file:…`. */
  readonly url: string
  /** `DATABASE_URL` and the other variables of a stack on this database, the config's `env` included. */
  readonly env: Variables
  /** Returns it to its seed in place. Connections stay open, and must be between transactions. */
  reset(): Promise<void>
  /** Deletes it, and ends any connection to it. */
  drop(): Promise<void>
}

/** A copy of a seed for this process alone. It ends with the process, however that ends. */
export async function createDatabase(options: DatabaseOptions = {}): Promise<Database> {
  return (await open(options)).handle
}

/**
 * Runs `work` with a client on a database or schema of its own, which is then dropped. The client is pg's, or for
 * SQLite a `Database` of node-sqlite3-wasm.
 */
export async function withDatabase<T, C = Client>(
  options: DatabaseOptions,
  work: (client: C, database: Database) => T | Promise<T>,
): Promise<T> {
  const { handle, address } = await open(options)
  try {
    return await ENGINES[address.engine].withClient(address, async (client) => work(client as C, handle))
  } finally {
    await handle.drop()
  }
}

async function open(options: DatabaseOptions): Promise<{ handle: Database; address: Address }> {
  const wish = await wishOf(options, silent)
  const hold = holdFor(wish)
  const database = await takeDatabase(wish, hold).catch(async (error) => {
    await hold.release()
    throw error
  })
  let env: Variables | undefined
  let dropped: Promise<void> | undefined
  const drop = (): Promise<void> => (dropped ??= database.drop().finally(hold.release))
  const handle: Database = {
    url: urlOf(database.address),
    get env() {
      return (env ??= ownVariables(database.environment()))
    },
    async reset() {
      if (!dropped) return database.reset()
      const hint = 'For another, call createDatabase'
      throw new HarnessError({ code: 'usage', message: 'This database has been dropped', hint })
    },
    drop,
    [Symbol.asyncDispose]: drop,
  }
  return { handle, address: database.address }
}
