import { escapeLiteral } from 'pg'
import { ledgerOf } from '../resource.ts'

/** A query for the ids of the schemas that belong to a copy: its one, or all but the system's and the ledger. */
export function schemasOf(schema?: string): string {
  const which = schema
    ? `nspname = ${escapeLiteral(schema)}`
    : `nspname !~ '^pg_' AND nspname NOT IN ('information_schema', '${ledgerOf()}')`
  return `SELECT oid FROM pg_namespace WHERE ${which}`
}

/** A query for a copy's relations of some kinds. `name` is qualified and quoted. An extension's own are left out. */
export function relationsOf(schema: string | undefined, kinds: string[]): string {
  return `
    SELECT c.*, format('%I.%I', nspname, relname) AS name FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relnamespace IN (${schemasOf(schema)}) AND relkind IN (${kinds.map(escapeLiteral).join()})
      AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`
}

/** A query for the large objects that this role owns. They belong to a whole database, never to a schema. */
export function largeObjectsOf(schema: string | undefined): string {
  return `SELECT oid, lo_get(oid) AS data FROM pg_largeobject_metadata WHERE ${!schema} AND pg_has_role(lomowner, 'USAGE')`
}

/** The first id that initdb leaves to users. */
const FIRST_OID = 16_384

const OF_RELATIONS = {
  pg_trigger: 'tgrelid',
  pg_rewrite: 'ev_class',
  pg_policy: 'polrelid',
  pg_attrdef: 'adrelid',
  pg_inherits: 'inhrelid',
  pg_description: 'objoid',
}

const OF_SCHEMAS = {
  pg_constraint: 'connamespace',
  pg_proc: 'pronamespace',
  pg_type: 'typnamespace',
  pg_extension: 'extnamespace',
  pg_operator: 'oprnamespace',
  pg_collation: 'collnamespace',
  pg_statistic_ext: 'stxnamespace',
  pg_ts_config: 'cfgnamespace',
  pg_default_acl: 'defaclnamespace',
}

/**
 * The body of a function whose answer changes with all that copying rows back can't undo. DDL gives a catalog's
 * row a new `xmin`. So do TRUNCATE and VACUUM FULL in pg_class and pg_sequence, which therefore count by content.
 * Unlike an event trigger, this needs no superuser. `views` are the materialized ones that have rows.
 */
export function shapeFunction(schema: string | undefined, views: string[]): string {
  const parts = [
    'SELECT xmin::text FROM pg_namespace WHERE oid = ANY (schemas)',
    `SELECT (oid, relname, relnamespace, relowner, relacl, reloptions, relrowsecurity, relforcerowsecurity,
      relpersistence, relreplident, relispopulated)::text FROM pg_class WHERE oid = ANY (relations)`,
    'SELECT s::text FROM pg_sequence s WHERE seqrelid = ANY (relations)',
    'SELECT xmin::text FROM pg_attribute WHERE attrelid = ANY (relations) AND attnum > 0',
    'SELECT e.xmin::text FROM pg_enum e JOIN pg_type t ON t.oid = enumtypid WHERE typnamespace = ANY (schemas)',
    ...Object.entries(OF_RELATIONS).map(
      ([table, key]) => `SELECT xmin::text FROM ${table} WHERE ${key} = ANY (relations)`,
    ),
    ...Object.entries(OF_SCHEMAS).map(
      ([table, key]) => `SELECT xmin::text FROM ${table} WHERE oid >= ${FIRST_OID} AND ${key} = ANY (schemas)`,
    ),
    ...(schema
      ? []
      : ['pg_largeobject_metadata', 'pg_event_trigger', 'pg_publication'].map(
          (table) => `SELECT xmin::text FROM ${table}`,
        )),
    `SELECT md5(data) FROM (${largeObjectsOf(schema)}) objects`,
    ...views.map((view) => `SELECT xmin::text FROM ${view}`),
  ]
  return `
    DECLARE
      schemas oid[] := ARRAY(${schemasOf(schema)});
      relations oid[] := ARRAY(SELECT oid FROM pg_class WHERE oid >= ${FIRST_OID} AND relnamespace = ANY (schemas));
    BEGIN
      RETURN (SELECT coalesce(sum(hashtextextended(part, 0)), 0) FROM (${parts.join(' UNION ALL ')}) parts (part));
    EXCEPTION WHEN undefined_table OR object_not_in_prerequisite_state THEN
      RETURN NULL;
    END`
}
