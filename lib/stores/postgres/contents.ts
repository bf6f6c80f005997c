import type { SchemaPart, Watch } from '../store.ts'
import type { PostgresAddress } from './address.ts'
import { administer } from './connect.ts'

/** `$1` is the stack's schema, or null if it has a whole database. An extension's own things are left out. */
const OWN = `
  WITH schemas AS (
    SELECT oid, nspname FROM pg_namespace
    WHERE nspname = $1 OR ($1::text IS NULL AND nspname !~ '^(pg_|harness_|information_schema$)')),
  borrowed AS (SELECT objid FROM pg_depend WHERE deptype = 'e'),
  relations AS (
    SELECT c.oid, c.oid::regclass::text AS name, relkind, relispartition, relispopulated, relrowsecurity,
      CASE relkind WHEN 'v' THEN 'view ' WHEN 'm' THEN 'view ' WHEN 'c' THEN 'type ' ELSE 'table ' END || c.oid::regclass AS label
    FROM pg_class c WHERE relnamespace IN (SELECT oid FROM schemas) AND relkind IN ('r', 'p', 'f', 'v', 'm', 'c')
      AND c.oid NOT IN (SELECT objid FROM borrowed) AND reltype NOT IN (SELECT objid FROM borrowed))`

/**
 * Indexes and constraints are known by what they do, since tools may name them differently each time. Partitions are
 * left out, since they are often made for the current month.
 */
const PARTS = `${OWN}, whole AS (SELECT * FROM relations WHERE NOT relispartition)
  SELECT label AS name, NULL AS parent, concat_ws(' ', relkind, relrowsecurity, pg_get_viewdef(oid)) AS definition FROM whole
  UNION ALL
  SELECT format('column %s.%I', name, attname), label,
    concat_ws(' ', format_type(atttypid, atttypmod), attnotnull, attidentity, attgenerated, pg_get_expr(adbin, adrelid))
  FROM whole JOIN pg_attribute ON attrelid = whole.oid AND attnum > 0 AND NOT attisdropped
    LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  UNION ALL
  SELECT format('%s on %s', pg_get_constraintdef(c.oid), name), label, ''
  FROM whole JOIN pg_constraint c ON conrelid = whole.oid AND contype NOT IN ('n', 't') AND conparentid = 0
  UNION ALL
  SELECT format('%sindex on %s %s', CASE WHEN indisunique THEN 'unique ' END, name,
    regexp_replace(pg_get_indexdef(indexrelid), '^.*? USING ', '')), label, indisvalid::text
  FROM whole JOIN pg_index ON indrelid = whole.oid
  WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid) AND contype <> 'f')
  UNION ALL
  SELECT format('trigger %I on %s', tgname, name), label, pg_get_triggerdef(t.oid)
  FROM whole JOIN pg_trigger t ON tgrelid = whole.oid AND NOT tgisinternal
  UNION ALL
  SELECT format('policy %I on %s', polname, name), label,
    concat_ws(' ', polcmd, polpermissive, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
  FROM whole JOIN pg_policy ON polrelid = whole.oid
  UNION ALL
  SELECT 'sequence ' || oid::regclass, NULL, '' FROM pg_class
  WHERE relkind = 'S' AND relnamespace IN (SELECT oid FROM schemas)
    AND oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype IN ('a', 'i', 'e'))
  UNION ALL
  SELECT 'function ' || oid::regprocedure, NULL, concat_ws(' ', prorettype::regtype, CASE WHEN prokind <> 'a' THEN pg_get_functiondef(oid) END)
  FROM pg_proc WHERE pronamespace IN (SELECT oid FROM schemas) AND oid NOT IN (SELECT objid FROM borrowed)
  UNION ALL
  SELECT 'type ' || oid::regtype, NULL, concat_ws(' ', typtype, format_type(nullif(typbasetype, 0), typtypmod), typnotnull,
    ARRAY(SELECT pg_get_constraintdef(c.oid) FROM pg_constraint c WHERE contypid = t.oid ORDER BY 1))
  FROM pg_type t WHERE typtype IN ('e', 'd', 'r') AND typnamespace IN (SELECT oid FROM schemas) AND oid NOT IN (SELECT objid FROM borrowed)
  UNION ALL
  SELECT format('value %L of %s', enumlabel, enumtypid::regtype), 'type ' || enumtypid::regtype, ''
  FROM pg_enum JOIN pg_type t ON t.oid = enumtypid WHERE typnamespace IN (SELECT oid FROM schemas)
  UNION ALL
  SELECT format('schema %I', nspname), NULL, '' FROM schemas WHERE $1::text IS NULL AND nspname <> 'public'
  UNION ALL
  SELECT format('extension %I', extname), NULL, '' FROM pg_extension WHERE $1::text IS NULL AND extname <> 'plpgsql'`

const TABLES = `${OWN}
  SELECT name FROM relations WHERE relkind IN ('r', 'm') AND relispopulated AND has_table_privilege(oid, 'SELECT')`

/** What a database holds outside its tables: its settings, and the large objects that this role owns. */
const ELSEWHERE = [
  'SELECT setconfig FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase WHERE datname = current_database()',
  "SELECT lo_get(oid) FROM pg_largeobject_metadata WHERE pg_has_role(lomowner, 'USAGE')",
]

export function schemaOf({ url, schema }: PostgresAddress): Promise<SchemaPart[]> {
  return administer(url, async (client) => {
    // A name is qualified unless it is on the search path, which a database's own settings may have changed.
    if (!schema) await client.query('SET search_path = public')
    const { rows } = await client.query<SchemaPart>(PARTS, [schema ?? null])
    return rows.map((part) => ({
      ...part,
      definition: schema ? part.definition.replaceAll(schema, '') : part.definition,
    }))
  })
}

export function dump({ url, schema }: PostgresAddress, read: (text: string) => void, limit?: number): Promise<void> {
  return administer(url, async (client) => {
    const { to } = await import('pg-copy-streams')
    await client.query('SET bytea_output = escape; SET statement_timeout = 0')
    const { rows } = await client.query<{ name: string }>(TABLES, [schema ?? null])
    for (const query of [
      ...rows.map(({ name }) => `TABLE ONLY ${name} LIMIT ${limit ?? 'ALL'}`),
      ...(limit ? [] : ELSEWHERE),
    ]) {
      for await (const piece of client.query(to(`COPY (${query}) TO STDOUT`)).setEncoding('utf8')) read(piece)
    }
  })
}

export async function watch({ url }: PostgresAddress): Promise<Watch> {
  const before = await lastWrites(url)
  const parts = [...before.keys()]
  return {
    parts,
    rewritten: () => lastWrites(url).then((after) => parts.filter((name) => after.get(name) !== before.get(name))),
  }
}

/** Every row names the transaction that wrote it, so a table's newest one tells whether it was written again. */
function lastWrites(url: string): Promise<Map<string, string>> {
  return administer(url, async (client) => {
    const { rows } = await client.query<{ name: string }>(`
      SELECT oid::regclass::text AS name FROM pg_class
      WHERE relkind = 'r' AND relnamespace::regnamespace::text = ANY (current_schemas(false))`)
    const writes = new Map<string, string>()
    for (const { name } of rows) {
      const [{ newest }] = (await client.query(`SELECT max(xmin::text::bigint) AS newest FROM ${name}`)).rows
      if (newest !== null) writes.set(name, newest)
    }
    return writes
  })
}
