import { escapeLiteral } from 'pg'
import { HarnessError } from '../../../errors/error.ts'
import { expecting } from '../../../errors/expected.ts'
import { until } from '../../../process/until.ts'
import { queries } from '../connect.ts'
import { ledgerOf } from '../resource.ts'
import { withExtent } from './catalogs.ts'
import { fingerprintQuery } from './definitions.ts'
import { QUALIFIED_NAME, type Seed, type Table } from './ledger.ts'
import { restoreSequences, type RestoredRows } from './restore-rows.ts'
import { LOCK_FAILURES, LOCK_SECONDS, type Session } from './session.ts'

/** What a test has done since the last reset. */
export interface Changes {
  fingerprint: string
  /** The names of the tables that were written to, and of their partitions and heirs. */
  written: Set<string>
}

/** Autovacuum's sessions have no user. */
const OTHER_SESSIONS = 'datname = current_database() AND pid <> pg_backend_pid() AND usesysid IS NOT NULL'

/** Statements that make a new session ready. Planning these queries takes longer than a whole reset. */
export function prepare(session: Session, { searchPath }: Seed): string {
  return `
    SELECT set_config('search_path', ${escapeLiteral(searchPath)}, false);
    PREPARE fingerprint AS ${fingerprintQuery(session)};
    PREPARE written AS WITH RECURSIVE noted AS (DELETE FROM ${ledgerOf(session.schema)}.written WHERE id <> 0 RETURNING id),
      family AS (SELECT id FROM noted UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
      SELECT (SELECT ${QUALIFIED_NAME} FROM pg_class c WHERE oid = id) AS name FROM family;
    PREPARE writers AS ${otherSessions(session, 'pid')} AND backend_xid IS NOT NULL`
}

/**
 * Waits until no other transaction has changes that it could still commit. Every write goes through the list of
 * written tables, so the lock on it also holds new writers back until the reset is over.
 */
export async function takeChanges(session: Session): Promise<Changes> {
  const { client, schema } = session
  const lock = `LOCK TABLE ${ledgerOf(schema)}.written IN EXCLUSIVE MODE`
  const statements = [lock, 'EXECUTE writers', 'EXECUTE fingerprint', 'EXECUTE written']
  const look = async (): Promise<Changes | undefined> => {
    const [, writers, shape, written] = await queries(client, statements)
    if (writers?.rowCount === 0)
      return { fingerprint: shape?.rows[0].fingerprint, written: new Set(written?.rows.map(({ name }) => name)) }
    await client.query('ROLLBACK; BEGIN')
    return undefined
  }
  const changes = await until(look, { timeout: LOCK_SECONDS })
  if (!changes) throw await blockedError(session)
  return changes
}

/** Sets the sequences back and commits. Returns the seed with the fingerprint and row versions that it now has. */
export async function commit(session: Session, seed: Seed, { refilled, altered }: RestoredRows): Promise<Seed> {
  const { client, schema } = session
  const written = `${ledgerOf(schema)}.written`
  const inspected = [{ name: written, bytes: 0, isView: false }, ...refilled]
  const results = await queries(client, [
    ...restoreSequences(seed),
    ...seed.eventTriggers.map(({ on }) => on),
    altered ? `INSERT INTO ${written} SELECT 0 EXCEPT TABLE ${written}; EXECUTE fingerprint` : 'SELECT',
    inspected.map(inspection).join(' UNION ALL '),
    'COMMIT',
  ])
  const [[shape] = [], facts = []] = results.slice(-3).map(({ rows }) => rows)
  const bloated = facts.filter((row) => row.bloated).map(({ name }) => name)
  // A plain vacuum would let the next refill scatter the rows, and a query without ORDER BY would notice.
  if (bloated.length > 0)
    await client.query(`VACUUM (FULL, SKIP_LOCKED) ${bloated.join()}`).catch(expecting(LOCK_FAILURES))
  const versions = new Map<string, string>(facts.map(({ name, version }) => [name, version]))
  const tables = seed.tables.map((table) => ({ ...table, isSeedRow: versions.get(table.name) ?? table.isSeedRow }))
  return { ...seed, tables, fingerprint: shape?.fingerprint ?? seed.fingerprint }
}

export async function blockedError(session: Session): Promise<HarnessError> {
  const [, activity] = await queries(session.client, [
    'ROLLBACK',
    `${otherSessions(session, "format('pid %s, %s: %s', pid, state, left(query, 120)) AS line")}
      AND (backend_xid IS NOT NULL OR xact_start IS NOT NULL) ORDER BY xact_start LIMIT 5`,
  ])
  return new HarnessError({
    code: 'reset-blocked',
    message: `The database can't be reset: a transaction is still open after ${LOCK_SECONDS}s`,
    detail: activity?.rows.map(({ line }) => line),
    hint: 'Commit it or roll it back before the reset',
  })
}

/** In a database that others share, a session matters only if its transaction has touched this schema. */
function otherSessions({ schema }: Session, columns: string): string {
  const isHere =
    'EXISTS (SELECT FROM pg_locks l WHERE l.pid = a.pid AND (objid IN (TABLE schemas) OR relation IN (TABLE relations)))'
  return `${withExtent(schema)} SELECT ${columns} FROM pg_stat_activity a WHERE ${OTHER_SESSIONS} AND ${schema ? isHere : true}`
}

/** A query for a refilled table's new `isSeedRow`, and for whether dead rows have come to outweigh it. */
function inspection({ name, bytes, isView }: Pick<Table, 'name' | 'bytes' | 'isView'>): string {
  const id = `${escapeLiteral(name)}::regclass::oid`
  const writers = isView ? `ARRAY(SELECT DISTINCT xmin::text FROM ${name})` : 'ARRAY[pg_current_xact_id()::xid]'
  return `SELECT ${escapeLiteral(name)} AS name, format('tableoid = %s AND xmin = ANY (%L::xid[])', ${id}, ${writers}) AS version,
    pg_relation_size(${id}) > ${8 * bytes + 262_144} AS bloated`
}
