import type { Client } from 'pg'
import { requireKnown } from '../config/choose.ts'
import { ownVariables } from '../env/variables.ts'
import { HarnessError } from '../errors/error.ts'
import { silent } from '../errors/progress.ts'
import type { Variables } from '../process/shell.ts'
import { holdFor, resolveOptions, takeDatabase, type DatabaseOptions } from '../stack/data/take-database.ts'
import { databaseStoreOf, type TestDatabase } from '../stack/data/test-database.ts'
import type { OpenStore } from '../stores/store.ts'

export type { DatabaseOptions }

export interface Database extends AsyncDisposable {
  /** That of `database`, or else of the first under `databases`. */
  readonly url: string
  /** Each database's, by its name in the config. */
  readonly urls: Record<string, string>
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
 * Runs `work` with a client on a database or schema of its own, which is then dropped. The client is that of the
 * engine's usual library, for the database that `options.database` names, by default the first.
 */
export async function withDatabase<T, C = Client>(
  options: DatabaseOptions & { database?: string },
  work: (client: C, database: Database) => T | Promise<T>,
): Promise<T> {
  const { handle, database } = await open(options)
  try {
    const ids = Object.keys(handle.urls)
    requireKnown('database', [options.database ?? ids[0] ?? ''], ids)
    const store = database.stores[ids.indexOf(options.database ?? ids[0] ?? '')] as OpenStore
    return await databaseStoreOf(store).withClient(store.address, async (client) => work(client as C, handle))
  } finally {
    await handle.drop()
  }
}

async function open(options: DatabaseOptions): Promise<{ handle: Database; database: TestDatabase }> {
  const resolved = await resolveOptions(options, silent)
  const hold = holdFor(resolved)
  const database = await takeDatabase(resolved, hold).catch(async (error) => {
    await hold.release()
    throw error
  })
  let env: Variables | undefined
  let dropped: Promise<void> | undefined
  const drop = (): Promise<void> => (dropped ??= database.drop().finally(hold.release))
  const handle: Database = {
    url: database.stores[0]?.address.url ?? '',
    urls: database.urls,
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
  return { handle, database }
}
