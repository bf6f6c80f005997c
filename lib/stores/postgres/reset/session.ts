import { DatabaseError, type Client } from 'pg'
import { HarnessError } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import { majorOf } from '../connect.ts'
import type { Extent } from './catalogs.ts'
import { definitionsQuery, type Definition } from './definitions.ts'

export const LOCK_SECONDS = 3
export const LOCK_FAILURES: readonly string[] = ['55P03', '40P01']

/** Rows written as text read back the same, whatever the database's own settings are. */
const SETTINGS = `
  SET datestyle = iso; SET intervalstyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex;
  SET standard_conforming_strings = on; SET array_nulls = on; SET xmloption = content; SET quote_all_identifiers = off;
  SET row_security = off; SET check_function_bodies = off; SET jit = off; SET synchronize_seqscans = off;
  SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET lock_timeout = '${LOCK_SECONDS}s';
  SET default_transaction_isolation = 'read committed'; SET default_transaction_read_only = off;
  SET harness.resetting = on`

/** A connection for a reset's own work. */
export interface Session extends Extent {
  client: Client & { ref(): void; unref(): void }
  /** Whether its writes pass for a replica's, which fire no foreign keys and no ordinary triggers. */
  isReplica: boolean
}

/** Something of the app's that would get in the way, as the statements that switch it off and on again. */
export interface Switch {
  off: string
  on: string
}

export async function startSession(connected: Client, schema: string | undefined): Promise<Session> {
  const client = connected as Session['client']
  await client.query(SETTINGS)
  const replica = await client.query('SET session_replication_role = replica').catch(expecting(['42501']))
  return { client, schema, major: await majorOf(client), isReplica: replica !== undefined }
}

/** Those of the copy's event triggers that are on. In a database that others share, none is the copy's. */
export async function eventTriggers({ client, schema }: Session): Promise<Switch[]> {
  const { rows } = await client.query<Switch>(`
    SELECT format('ALTER EVENT TRIGGER %I DISABLE', evtname) AS off, format('ALTER EVENT TRIGGER %I ENABLE %s', evtname,
      CASE evtenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END) AS on
    FROM pg_event_trigger WHERE ${!schema} AND evtenabled <> 'D' AND pg_has_role(evtowner, 'USAGE')`)
  return rows
}

export function switched(switches: Switch[], statements: string[]): string[] {
  return [...switches.map(({ off }) => off), ...statements, ...switches.map(({ on }) => on)]
}

/** Runs inside a transaction. */
export async function readDefinitions(session: Session): Promise<Definition[]> {
  const { client } = session
  await client.query("SAVEPOINT reading; SET LOCAL search_path = ''; SET LOCAL timezone = 'UTC'")
  // The name keeps its plan, which takes longer to make than to run.
  const { rows } = await client.query<Definition>({ name: 'definitions', text: definitionsQuery(session) })
  await client.query('ROLLBACK TO reading; RELEASE reading')
  return rows
}

/** Runs a statement that may fail without failing the transaction. Returns why it did. A lock's failure is thrown. */
export async function attempt({ client }: Session, statement: string): Promise<string | undefined> {
  // Sent apart, since a syntax error stops every statement of its query.
  await client.query('SAVEPOINT attempt')
  try {
    await client.query(`${statement}\n; RELEASE attempt`)
    return undefined
  } catch (error) {
    if (!(error instanceof DatabaseError) || LOCK_FAILURES.includes(error.code ?? '')) throw error
    await client.query('ROLLBACK TO attempt; RELEASE attempt')
    return error.message
  }
}

export function resetError(cause: string, detail?: string[]): HarnessError {
  const hint = 'Give the test that leads to this a database of its own, with createDatabase'
  return new HarnessError({ code: 'reset-failed', message: `The database can't be reset: ${cause}`, detail, hint })
}
