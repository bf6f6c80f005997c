import { escapeLiteral, type Client } from 'pg'
import { queries } from '../connect.ts'
import { ledgerOf } from '../resource.ts'
import { noteShape } from './ledger.ts'

/** A table in the ledger. */
export interface Table {
  id: number
  name: string
  /** Those that can be written; null if it has none. */
  columns: string | null
  count: string
  /** The seed's rows are those of this transaction if `restored`, and else those older than it. */
  since: string
  restored: boolean
  /** Whether it has a trigger or rule that fires even for a replica. */
  insistent: boolean
}

/** A query for the ledger's tables that are among `ids`, or are their partitions or heirs. */
export function tablesQuery(schema: string | undefined, ids: string): string {
  return `
    WITH RECURSIVE given AS (${ids}),
      family AS (SELECT id FROM given UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
    SELECT t.*, EXISTS (SELECT FROM pg_trigger WHERE tgrelid = id AND tgenabled IN ('A', 'R') AND tgname <> 'harness_reset')
      OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = id AND ev_enabled IN ('A', 'R')) AS insistent
    FROM ${ledgerOf(schema)}.tables t JOIN family USING (id)`
}

/**
 * Puts tables back with foreign keys and triggers silenced, which takes no lock that a reader holds. A table that
 * has only gained rows just loses them.
 */
export async function restoreQuietly(client: Client, schema: string | undefined, tables: Table[]): Promise<void> {
  const results = await queries(
    client,
    tables.flatMap(({ name, since, restored }) => [
      `DELETE FROM ONLY ${name} WHERE ${restored ? `xmin <> '${since}'::xid` : `age(xmin) <= age('${since}'::xid)`}`,
      `SELECT count(*) FROM ONLY ${name}`,
    ]),
  )
  const short = tables.filter(({ count }, index) => results[2 * index + 1]?.rows[0].count !== count)
  await queries(
    client,
    short.flatMap((table) => [`DELETE FROM ONLY ${table.name}`, refill(schema, table), noteRestored(schema, [table])]),
  )
}

/**
 * The way that any table's owner may take. It empties the tables and all that refer to them, and fills them in one
 * statement, at whose end the foreign keys hold again.
 */
export async function restoreAsOwner(client: Client, schema: string | undefined, written: Table[]): Promise<void> {
  const referring = `
    WITH RECURSIVE links AS (
      SELECT confrelid AS cause, conrelid AS effect FROM pg_constraint WHERE contype = 'f'
      UNION ALL SELECT inhparent, inhrelid FROM pg_inherits UNION ALL SELECT inhrelid, inhparent FROM pg_inherits),
    reached AS (
      SELECT unnest('{${written.map(({ id }) => id).join()}}'::oid[]) AS id
      UNION SELECT effect FROM links JOIN reached ON cause = id)
    SELECT id FROM reached`
  const { rows: tables } = await client.query<Table>(tablesQuery(schema, referring))
  const { rows: hooks } = await client.query<{ target: string; hook: string; mode: string }>(`
    SELECT id::regclass::text AS target, hook, CASE state WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' ELSE '' END AS mode
    FROM (
      SELECT tgrelid, 'TRIGGER ' || quote_ident(tgname), tgenabled FROM pg_trigger WHERE NOT tgisinternal
      UNION ALL SELECT ev_class, 'RULE ' || quote_ident(rulename), ev_enabled FROM pg_rewrite
    ) hooks (id, hook, state) WHERE id IN (${referring}) AND state <> 'D'`)
  const { rows: all } = await client.query<{ name: string }>(`SELECT id::regclass::text AS name FROM (${referring}) r`)
  await queries(client, [
    ...hooks.map(({ target, hook }) => `ALTER TABLE ONLY ${target} DISABLE ${hook}`),
    `TRUNCATE ${all.map(({ name }) => name).join()}`,
    `WITH ${tables.map((table, index) => `fill${index} AS (${refill(schema, table)})`).join()} SELECT`,
    'SET CONSTRAINTS ALL IMMEDIATE',
    ...hooks.map(({ target, hook, mode }) => `ALTER TABLE ONLY ${target} ENABLE ${mode} ${hook}`),
    noteRestored(schema, tables),
  ])
  await noteShape(client, schema)
}

/** Statements that set every sequence back. Only a restart makes other sessions drop the numbers they have cached. */
export function sequenceStatements(schema: string | undefined): string[] {
  const sequences = `${ledgerOf(schema)}.sequences`
  return [
    `DO $$ DECLARE it text; BEGIN
      FOR it IN SELECT name FROM ${sequences} WHERE cached LOOP EXECUTE format('ALTER SEQUENCE %s RESTART', it); END LOOP;
    END $$`,
    `SELECT count(setval(to_regclass(name), value, called)) FROM ${sequences}`,
  ]
}

function refill(schema: string | undefined, { name, columns }: Table): string {
  return `
    INSERT INTO ${name} ${columns ? `(${columns})` : ''} OVERRIDING SYSTEM VALUE SELECT ${columns ?? ''} FROM (
      SELECT r.* FROM (SELECT rows FROM ${ledgerOf(schema)}.parts WHERE name = ${escapeLiteral(name)} ORDER BY part) p,
        unnest(p.rows::${name}[]) r) seed`
}

function noteRestored(schema: string | undefined, tables: Table[]): string {
  const ids = tables.map(({ id }) => id).join()
  return `UPDATE ${ledgerOf(schema)}.tables SET since = pg_current_xact_id()::xid, restored = true WHERE id IN (${ids})`
}
