import { escapeLiteral } from 'pg'
import type { PostgresAddress } from '../address.ts'
import { administer, queries } from '../connect.ts'
import { ledgerOf } from '../resource.ts'
import { ofRelations, withExtent } from './catalogs.ts'
import { fingerprintQuery } from './definitions.ts'
import { eventTriggers, readDefinitions, startSession, switched, type Session, type Switch } from './session.ts'

// The ledger is a schema beside the data. It keeps the seed as text, so that no DDL of a test depends on it or breaks
// it. That text is in the bodies of functions that are never called: tables would be published by FOR ALL TABLES and
// emptied by cleaners. Its one table is unlogged, which no publication takes. A trigger lists the written tables there.

export interface Seed {
  tables: Table[]
  sequences: { name: string; value: string; called: boolean; cached: boolean }[]
  eventTriggers: Switch[]
  searchPath: string
  fingerprint: string
}

/** A table or a materialized view. */
export interface Table {
  /** Qualified and quoted. */
  name: string
  /** Where its rows are in the ledger. */
  index: number
  /** Those that can be written, if any. */
  columns: string | null
  count: number
  bytes: number
  isView: boolean
  /** Whether it has the trigger. An extension's table or a materialized view is looked at on every reset instead. */
  isWatched: boolean
  /** Whether row security would hide rows from this role. */
  isSecured: boolean
  /** An SQL condition that holds for the seed's rows, and for no row written since. */
  isSeedRow: string
}

/** The name of the relation `c`, as the ledger spells it. */
export const QUALIFIED_NAME = "format('%s.%I', c.relnamespace::regnamespace, c.relname)"

const BYTES_PER_PART = 1_000_000

/** Takes a database's present schema, rows and sequences for its seed. */
export function track({ url, schema }: PostgresAddress): Promise<void> {
  return administer(url, async (client) => record(await startSession(client, schema)))
}

/** There is none if a test has dropped the ledger. */
export async function readEntry<T>(session: Session, name: 'seed' | 'definitions'): Promise<T | undefined> {
  const [entry] = (await session.client.query<{ prosrc: string }>(entries(session.schema, name))).rows
  return entry && JSON.parse(entry.prosrc)
}

/** A query for a table's rows in the seed, in their order. */
export function seedRows({ schema }: Session, { name, index }: Table): string {
  return `SELECT r.* FROM (${entries(schema, `rows${index}part%`)} ORDER BY proname) parts, unnest(prosrc::${name}[]) r`
}

function entries(schema: string | undefined, pattern: string): string {
  return `SELECT prosrc FROM pg_proc WHERE proname LIKE '${pattern}' AND pronamespace = to_regnamespace('${ledgerOf(schema)}')`
}

async function record(session: Session): Promise<void> {
  const { client, schema } = session
  const ledger = ledgerOf(schema)
  await client.query('BEGIN')
  const events = await eventTriggers(session)
  await queries(client, [...events.map(({ off }) => off), `DROP SCHEMA IF EXISTS ${ledger} CASCADE`, create(ledger)])
  const { rows: relations } = await client.query<Relation>(`${withExtent(schema)} ${RELATIONS}`)
  const watching = ({ name }: Relation): string => `
    CREATE TRIGGER harness_reset BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON ${name} EXECUTE FUNCTION ${ledger}.note();
    ALTER TABLE ONLY ${name} ENABLE ALWAYS TRIGGER harness_reset`
  await queries(client, relations.filter(({ isWatched }) => isWatched).map(watching))
  const tables = await recordRows(session, relations)
  const sequences = await readSequences(session, relations)
  const keep = (name: string, value: unknown): string =>
    `SELECT ${ledger}.keep('${name}', ${escapeLiteral(JSON.stringify(value))})`
  const definitions = await readDefinitions(session)
  const facts = await queries(client, [...events.map(({ on }) => on), fingerprintQuery(session), 'SHOW search_path'])
  const [{ fingerprint }, { search_path: searchPath }] = facts.slice(-2).map(({ rows }) => rows[0])
  const seed: Seed = { tables, sequences, eventTriggers: events, searchPath, fingerprint }
  await queries(client, [...switched(events, [keep('definitions', definitions), keep('seed', seed)]), 'COMMIT'])
}

function create(ledger: string): string {
  return `
    CREATE SCHEMA ${ledger};
    CREATE UNLOGGED TABLE ${ledger}.written AS SELECT 0::oid AS id;
    -- It only appends: a read or a unique key would make the app's transactions conflict with each other.
    CREATE FUNCTION ${ledger}.note() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
      IF pg_catalog.current_setting('harness.resetting', true) IS DISTINCT FROM 'on' THEN
        INSERT INTO ${ledger}.written VALUES (TG_RELID);
      END IF;
      RETURN NULL;
    END $$;
    CREATE FUNCTION ${ledger}.keep(name text, body text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
      EXECUTE format('CREATE FUNCTION ${ledger}.%I() RETURNS void LANGUAGE sql AS %L', name, body);
    END $$`
}

interface Relation extends Omit<Table, 'index' | 'count'> {
  kind: 'r' | 'p' | 'm' | 'S'
  cached: boolean
}

/** Those that this role can read. It can't have written to the others, such as some of an extension's. */
const RELATIONS = `
  SELECT ${QUALIFIED_NAME} AS name, relkind AS kind, relkind = 'm' AS "isView",
    pg_relation_size(oid)::float8 AS bytes, row_security_active(oid) AS "isSecured",
    relkind IN ('r', 'p') AND owned AND NOT EXISTS (
      SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e') AS "isWatched",
    format('tableoid = %s AND age(xmin) > age(%L::xid)', oid, pg_current_xact_id()::xid) AS "isSeedRow",
    (SELECT seqcache > 1 FROM pg_sequence WHERE seqrelid = c.oid) AS cached,
    (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
      WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '') AS columns
  FROM pg_class c, pg_has_role(relowner, 'USAGE') owned
  WHERE ${ofRelations('oid')} AND relkind IN ('r', 'p', 'm', 'S') AND relispopulated AND (owned OR NOT row_security_active(oid)
    AND has_table_privilege(oid, 'SELECT') AND (relkind <> 'S' OR has_table_privilege(oid, 'UPDATE')))
  ORDER BY oid`

async function recordRows({ client, schema }: Session, relations: Relation[]): Promise<Table[]> {
  const tables = relations.filter(({ kind }) => kind === 'r' || kind === 'm')
  const statements = tables.map(
    ({ name }, index) => `
      SELECT count(*), ${ledgerOf(schema)}.keep('rows${index}part' || to_char(bytes / ${BYTES_PER_PART}, 'FM000000'), array_agg(r ORDER BY bytes)::text)
      FROM (SELECT r, sum(octet_length(r)) OVER (ROWS UNBOUNDED PRECEDING) AS bytes
        FROM (SELECT ROW(t.*)::text AS r FROM ONLY ${name} t OFFSET 0) texts) sized GROUP BY bytes / ${BYTES_PER_PART}`,
  )
  const results = await queries(client, switched(tables.flatMap(rowSecurity), statements))
  const parts = results.filter(({ command }) => command === 'SELECT')
  const countOf = (index: number): number => parts[index]?.rows.reduce((sum, { count }) => sum + Number(count), 0) ?? 0
  return tables.map((table, index) => ({ ...table, index, count: countOf(index) }))
}

async function readSequences({ client }: Session, relations: Relation[]): Promise<Seed['sequences']> {
  const sequences = relations.filter(({ kind }) => kind === 'S')
  const reading = sequences.map(({ name }) => `SELECT last_value AS value, is_called AS called FROM ${name}`)
  const results = await queries(client, reading)
  return sequences.map(({ name, cached }, index) => ({ name, cached, ...results[index]?.rows[0] }))
}

export function rowSecurity({ name, isSecured }: Pick<Table, 'name' | 'isSecured'>): Switch[] {
  const alter = (clause: string): string => `ALTER TABLE ONLY ${name} ${clause} ROW LEVEL SECURITY`
  return isSecured ? [{ off: alter('NO FORCE'), on: alter('FORCE') }] : []
}
