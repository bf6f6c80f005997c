import { DatabaseError, type Client } from 'pg'
import { HarnessError } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import type { PostgresAddress } from '../address.ts'
import { connect, queries } from '../connect.ts'
import { ledgerOf } from '../resource.ts'
import { empty } from './empty.ts'
import { EXACT, noteShape, restoreObjectsAndViews, track, watch } from './ledger.ts'
import { restoreAsOwner, restoreQuietly, sequenceStatements, tablesQuery, type Table } from './restore.ts'

const LOCK_SECONDS = 3
const LOCK_FAILURES = ['55P03', '40P01']
/** An undefined schema, table or function: a test has dropped the ledger itself. */
const NO_LEDGER = ['3F000', '42P01', '42883']

interface Session {
  client: Client & { ref(): void; unref(): void }
  /** Whether this role may silence triggers and foreign keys. */
  quiet: boolean
}

/** Returns a tracked database to its seed in place. Its one connection stays open, and keeps no process alive. */
export class PostgresReset {
  readonly #address: PostgresAddress
  readonly #runSteps: () => Promise<void>
  #session: Session | undefined

  /** `runSteps` builds the seed again in the emptied database. */
  constructor(address: PostgresAddress, runSteps: () => Promise<void>) {
    this.#address = address
    this.#runSteps = runSteps
  }

  async run(): Promise<void> {
    const session = await this.#begin()
    const { client } = session
    try {
      const written = await this.#written(client).catch(expecting(NO_LEDGER))
      if (Array.isArray(written)) await this.#restore(session, written)
      else await this.#rebuild(session, written === 'reshaped')
      client.unref()
    } catch (error) {
      const blocked = error instanceof DatabaseError && LOCK_FAILURES.includes(error.code ?? '')
      const explained = blocked ? await blockedError(client) : error
      await this.close()
      throw explained
    }
  }

  async close(): Promise<void> {
    const client = this.#session?.client
    this.#session = undefined
    client?.ref()
    await client?.end()
  }

  async #begin(): Promise<Session> {
    const kept = this.#session
    kept?.client.ref()
    // A test may have ended every connection.
    if (kept && (await kept.client.query('BEGIN').then(Boolean, () => false))) return kept
    await this.close()
    const client = (await connect(this.#address.url)) as Session['client']
    await client.query(`${EXACT}; SET lock_timeout = '${LOCK_SECONDS}s'; SET harness.resetting = on`)
    const quiet = await client.query('SET session_replication_role = DEFAULT').catch(expecting(['42501']))
    await client.query('BEGIN')
    return (this.#session = { client, quiet: quiet !== undefined })
  }

  /** A write that commits from here on leaves its note for the next reset. Nothing if a test has emptied the ledger. */
  async #written(client: Client): Promise<Table[] | 'reshaped' | undefined> {
    const { schema } = this.#address
    const ledger = ledgerOf(schema)
    const [state, tables] = await queries(client, [
      `SELECT shape = ${ledger}.shape() AS same FROM ${ledger}.state`,
      tablesQuery(schema, `DELETE FROM ${ledger}.written RETURNING id`),
    ])
    if (!state?.rows[0]) return undefined
    return state.rows[0].same ? (tables?.rows ?? []) : 'reshaped'
  }

  async #restore({ client, quiet }: Session, tables: Table[]): Promise<void> {
    const { schema } = this.#address
    const ledger = ledgerOf(schema)
    if (quiet && !tables.some(({ insistent }) => insistent)) {
      await client.query('SET LOCAL session_replication_role = replica')
      await restoreQuietly(client, schema, tables)
    } else if (tables.length > 0) await restoreAsOwner(client, schema, tables)
    const bloated = `
      SELECT name FROM (
        SELECT name, id, bytes FROM ${ledger}.tables WHERE id = ANY ('{${tables.map(({ id }) => id).join()}}')
        UNION ALL SELECT name, name::regclass, 0 FROM unnest('{${ledger}.written,${ledger}.tables}'::text[]) name) t
      WHERE pg_relation_size(id) > 8 * bytes + 262144`
    const results = await queries(client, [...sequenceStatements(schema), 'COMMIT', bloated])
    const names = results.at(-1)?.rows.map(({ name }) => name) ?? []
    // A plain vacuum would let the next refill scatter the rows, and a query without ORDER BY would notice.
    if (names.length > 0)
      await client.query(`VACUUM (FULL, SKIP_LOCKED) ${names.join()}`).catch(expecting(LOCK_FAILURES))
  }

  /** The slow way: the steps make the schema again, and the ledger the very rows, times and random ids included. */
  async #rebuild(session: Session, hasLedger: boolean): Promise<void> {
    const { client } = session
    const { schema } = this.#address
    await client.query('ROLLBACK')
    await empty(client, schema)
    await this.#runSteps()
    if (!hasLedger) return track(this.#address)
    const ledger = ledgerOf(schema)
    await watch(client, schema)
    await requireSameTables(client, ledger)
    // No row that the steps have just made counts as the seed's.
    await client.query(`UPDATE ${ledger}.tables SET restored = true; DELETE FROM ${ledger}.written`)
    await client.query('BEGIN')
    await this.#restore(
      session,
      (await client.query<Table>(tablesQuery(schema, `SELECT id FROM ${ledger}.tables`))).rows,
    )
    await restoreObjectsAndViews(client, schema)
    await noteShape(client, schema)
  }
}

async function requireSameTables(client: Client, ledger: string): Promise<void> {
  const [lost] = (await client.query<{ name: string }>(`SELECT name FROM ${ledger}.tables WHERE id IS NULL`)).rows
  if (!lost) return
  throw new HarnessError({
    code: 'step-failed',
    message: `The database can't be reset after DDL: the seed's steps did not make ${lost.name} again`,
    hint: 'Have the steps give their tables the same names each time, or use createDatabase in this test',
  })
}

async function blockedError(client: Client): Promise<HarnessError> {
  const [, activity] = await queries(client, [
    'ROLLBACK',
    `SELECT format('pid %s, %s: %s', pid, state, left(query, 120)) AS line FROM pg_stat_activity
      WHERE datname = current_database() AND xact_start IS NOT NULL AND pid <> pg_backend_pid() LIMIT 5`,
  ])
  return new HarnessError({
    code: 'reset-blocked',
    message: `The database can't be reset: an open transaction has held a lock for ${LOCK_SECONDS}s`,
    detail: activity?.rows.map(({ line }) => line),
    hint: 'Commit it or roll it back before the reset',
  })
}
