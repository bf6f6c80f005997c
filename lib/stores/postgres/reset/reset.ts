import { DatabaseError } from 'pg'
import { factsOf } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import { connect } from '../connect.ts'
import type { ServerCopy } from '../copies.ts'
import { ledgerOf } from '../resource.ts'
import { replaceWithClone } from '../templates.ts'
import type { Definition } from './definitions.ts'
import { QUALIFIED_NAME, readEntry, type Seed, type Table } from './ledger.ts'
import { restoreRows, type RestoredRows } from './restore-rows.ts'
import { SchemaRestorer } from './restore-schema.ts'
import { eventTriggers, LOCK_FAILURES, resetError, startSession, type Session, type Switch } from './session.ts'
import { blockedError, commit, prepare, takeChanges, type Changes } from './transaction.ts'

/** An undefined schema or table: a test has dropped the ledger itself. */
const NO_LEDGER = ['3F000', '42P01']

/** What would refuse the seed's rows, or hide them from the check of a new foreign key. */
const AFTER_ROWS = / (NOT VALID|FORCE ROW LEVEL SECURITY)$/

/** A NOT NULL, foreign key or check refuses a row. A seed's row may break one that is NOT VALID. */
const VIOLATIONS = ['23502', '23503', '23514']

/**
 * Returns a tracked database to its seed in place, in one transaction. Its one connection stays open, and keeps no
 * process alive.
 */
export class PostgresReset {
  readonly #address: ServerCopy
  readonly #ownerDir: string
  #schema = new SchemaRestorer()
  #session: Session | undefined
  /** As it is in the ledger, but with the fingerprint and the row versions that the last reset left. */
  #seed: Seed | undefined

  constructor(address: ServerCopy, ownerDir: string) {
    this.#ownerDir = ownerDir
    this.#address = address
  }

  async run(): Promise<void> {
    const session = await this.#connect()
    try {
      const problem = await this.#restore(session)
      if (problem) await this.#cloneAgain(problem)
      else session.client.unref()
    } catch (error) {
      try {
        if (!(error instanceof DatabaseError)) throw error
        throw LOCK_FAILURES.includes(error.code ?? '') ? await blockedError(session) : resetError(error.message)
      } finally {
        await this.close()
      }
    }
  }

  async close(): Promise<void> {
    const client = this.#session?.client
    this.#session = undefined
    client?.ref()
    await client?.end()
  }

  /** Returns with a transaction begun. */
  async #connect(): Promise<Session> {
    const kept = this.#session
    kept?.client.ref()
    // A test may have ended every connection.
    if (kept && (await kept.client.query('BEGIN').then(Boolean, () => false))) return kept
    await this.close()
    const session = (this.#session = await startSession(await connect(this.#address.url), this.#address.schema))
    this.#seed ??= await readEntry<Seed>(session, 'seed')
    if (this.#seed) await session.client.query(prepare(session, this.#seed)).catch(expecting(NO_LEDGER))
    await session.client.query('BEGIN')
    return session
  }

  /** Returns the problem if the ledger is not enough. */
  async #restore(session: Session): Promise<string | undefined> {
    const seed = this.#seed
    const changes = seed && (await takeChanges(session).catch(expecting(NO_LEDGER)))
    if (!seed || !changes) return `the schema ${ledgerOf(session.schema)} has been dropped or changed`
    const restored = (await restoreWritten(session, seed, changes)) ?? (await this.#restoreAll(session, seed))
    if (!restored.problem) this.#seed = await commit(session, seed, restored)
    return restored.problem
  }

  /** Rows go back between two passes over the schema: some objects can be made only once the rows are right. */
  async #restoreAll(session: Session, seed: Seed): Promise<RestoredRows> {
    await silence(session, await eventTriggers(session))
    const definitions = (await readEntry<Definition[]>(session, 'definitions')) ?? []
    const early = definitions.filter(({ create }) => !AFTER_ROWS.test(create))
    const narrowed = await tablesWithDroppedColumns(session)
    const tables = seed.tables.map((table) => {
      const hasLostValues = table.isWatched && narrowed.has(table.name)
      return { ...table, isSecured: false, isSeedRow: hasLostValues ? 'false' : table.isSeedRow }
    })
    const passes = async (): Promise<RestoredRows> => {
      const unmade = await this.#schema.restore(session, early)
      if (await lacksAny(session, tables)) return { refilled: [], altered: true, problem: unmade }
      const { refilled, problem } = await restoreRows(session, { ...seed, tables }, tables)
      return { refilled, altered: true, problem: (await this.#schema.restore(session, definitions)) ?? problem }
    }
    const first = await passes()
    if (!first.problem || !session.isReplica || (await lacksAny(session, tables))) return first
    // Fixtures that were loaded with foreign keys off may break one, which can then be made only on empty tables.
    const emptied = tables.flatMap((table) => (table.isView ? [] : { ...table, count: 0, isSeedRow: 'false' }))
    await restoreRows(session, seed, emptied)
    return passes()
  }

  /** The last resort, for what the catalogs can't supply. It takes the place of a database that nobody has open. */
  async #cloneAgain(problem: string): Promise<void> {
    await this.close()
    const { template, holding } = this.#address
    if (!template || !holding) throw resetError(problem)
    await replaceWithClone(template, holding.name, this.#ownerDir).catch((error) => {
      throw resetError(problem, [`Nor can it be cloned again: ${factsOf(error).message}`])
    })
    this.#seed = undefined
    this.#schema = new SchemaRestorer()
  }
}

/** The quick way, for when no definition has changed and the seed's rows break no constraint. */
async function restoreWritten(session: Session, seed: Seed, changes: Changes): Promise<RestoredRows | undefined> {
  if (changes.fingerprint !== seed.fingerprint) return undefined
  await silence(session, seed.eventTriggers)
  const suspects = seed.tables.filter(({ name, isWatched }) => !isWatched || changes.written.has(name))
  const restored = await restoreRows(session, seed, suspects).catch(expecting(VIOLATIONS))
  if (restored) return restored
  await session.client.query('ROLLBACK; BEGIN')
  await takeChanges(session)
  return undefined
}

/** Event triggers are switched on again as the seed has them, just before the commit. */
async function silence({ client }: Session, triggers: Switch[]): Promise<void> {
  if (triggers.length > 0) await client.query(triggers.map(({ off }) => off).join(';'))
}

/**
 * A column that was dropped and added again has lost its values, though no row was written and every definition is as
 * it was. So has an attribute of a composite type, in each table that holds the type.
 */
async function tablesWithDroppedColumns({ client, schema }: Session): Promise<Set<string>> {
  const { rows } = await client.query<{ name: string }>(
    `WITH RECURSIVE reached (id) AS (
      SELECT unnest(ARRAY[c.oid, reltype]) FROM pg_attribute a JOIN pg_class c ON c.oid = attrelid
      WHERE attisdropped AND age(a.xmin) < (SELECT age(xmin) FROM pg_namespace WHERE nspname = $1)
      UNION SELECT objid FROM pg_depend JOIN reached ON refobjid = id)
    SELECT ${QUALIFIED_NAME} AS name FROM reached JOIN pg_class c ON c.oid = id`,
    [ledgerOf(schema)],
  )
  return new Set(rows.map(({ name }) => name))
}

async function lacksAny({ client }: Session, tables: Table[]): Promise<boolean> {
  const missing = 'SELECT FROM unnest($1::text[]) name WHERE to_regclass(name) IS NULL'
  return (await client.query(missing, [tables.map(({ name }) => name)])).rowCount !== 0
}
