import { escapeLiteral } from 'pg'
import { ledgerOf } from '../resource.ts'
import { CONSTRAINED, CREATE_CAST, CREATE_EVENT_TRIGGER, CREATE_OPERATOR, CREATE_POLICY } from './creates.ts'
import { CREATE_RELATION, CREATE_ROUTINE, CREATE_TYPE, PUBLICATION, PUBLISHED_PART, TYPE_VERSION } from './creates.ts'

/** A copy of a seed: a whole database, or one schema in it. */
export interface Extent {
  schema: string | undefined
  /** The server's major version. */
  major: number
}

/** One of Postgres's catalogs of objects. In its SQL, `o` is a row and `identity` is that object's qualified name. */
export interface Catalog {
  name: string
  /** Which rows are the copy's. */
  where: string
  /** What changes when the object does. By default `xmin`, which any DDL renews. */
  version?: string
  /** The statement that makes the object. Without one, a change to it is noticed but can't be undone. */
  create?: string
  /** By default `DROP … CASCADE`. */
  drop?: string
  /** Which rows are objects in their own right. */
  listed?: string
  /** Which rows come with another object, beyond those that pg_depend calls internal or an extension's. */
  implied?: string
  /** Which rows are made before the catalog's others. */
  first?: string
  /** The table that the object is part of. */
  table?: string
  owner?: string
  /** Its column of privileges, and its kind for `acldefault`. */
  acl?: [column: string, kind: string]
}

/** The first id that initdb leaves to users. */
export const FIRST_OID = 16_384

/** Defines `schemas` and `relations`, the ids of the copy's, for the query that follows. */
export function withExtent(schema: string | undefined): string {
  const which = schema
    ? `nspname = ${escapeLiteral(schema)}`
    : `nspname !~ '^pg_' AND nspname NOT IN ('information_schema', '${ledgerOf()}')`
  return `WITH schemas AS (SELECT oid FROM pg_namespace WHERE ${which}),
    relations AS (SELECT oid FROM pg_class WHERE ${inSchemas('relnamespace')})`
}

function inSchemas(column: string): string {
  return `oid >= ${FIRST_OID} AND ${column} = ANY (ARRAY(TABLE schemas))`
}

export function ofRelations(column: string): string {
  return `${column} = ANY (ARRAY(TABLE relations))`
}

/** The catalogs, roughly in the order in which their objects can be made. */
export function catalogsOf({ schema, major }: Extent): Catalog[] {
  const inDatabase = `oid >= ${FIRST_OID}`
  const named = (name: string, prefix: string, create?: string): Catalog => {
    return { name, where: inSchemas(`${prefix}namespace`), owner: `${prefix}owner`, create }
  }
  const part = (name: string, table: string, create: string, listed?: string): Catalog => {
    return { name, where: ofRelations(table), table, create, listed }
  }
  const ofSchemas: Catalog[] = [
    {
      name: 'pg_namespace',
      where: 'oid IN (TABLE schemas)',
      create: "'CREATE SCHEMA ' || identity",
      owner: 'nspowner',
      acl: ['nspacl', "'n'"],
    },
    {
      name: 'pg_extension',
      where: schema ? inSchemas('extnamespace') : inDatabase,
      create: "format('CREATE EXTENSION %s SCHEMA %s VERSION %L', identity, extnamespace::regnamespace, extversion)",
    },
    { ...named('pg_type', 'typ', CREATE_TYPE), version: TYPE_VERSION, acl: ['typacl', "'T'"] },
    { ...named('pg_proc', 'pro', CREATE_ROUTINE), acl: ['proacl', "'f'"] },
    {
      ...named('pg_class', 'rel', CREATE_RELATION),
      // TRUNCATE and VACUUM FULL renew this row's `xmin` too.
      version: `(relname, relnamespace, relowner, relacl, reloptions, relrowsecurity, relforcerowsecurity,
        relpersistence, relreplident, relispopulated, relam, reltablespace)`,
      listed: "relkind <> 'c'",
      table: 'o.oid',
      acl: ['relacl', "CASE relkind WHEN 'S' THEN 's' ELSE 'r' END"],
    },
    {
      name: 'pg_constraint',
      where: inSchemas('connamespace'),
      table: 'conrelid',
      create: `format('ALTER %s ADD CONSTRAINT %I %s', ${CONSTRAINED}, conname, pg_get_constraintdef(o.oid))`,
      drop: `format('ALTER %s DROP CONSTRAINT %I CASCADE', ${CONSTRAINED}, conname)`,
      // A primary key would otherwise make these itself, under names of its own.
      first: "contype = 'n'",
      implied: '(NOT conislocal AND NOT (SELECT relispartition FROM pg_class WHERE oid = conrelid))',
      listed: "contype <> 't' AND (contype <> 'f' OR conparentid = 0) AND (contype <> 'n' OR contypid = 0)",
    },
    part('pg_trigger', 'tgrelid', 'pg_get_triggerdef(o.oid)', 'NOT tgisinternal AND tgparentid = 0'),
    part('pg_rewrite', 'ev_class', 'pg_get_ruledef(o.oid)', "rulename <> '_RETURN'"),
    part('pg_policy', 'polrelid', CREATE_POLICY),
    named('pg_statistic_ext', 'stx', 'pg_get_statisticsobjdef(o.oid)'),
    named('pg_collation', 'coll'),
    named('pg_conversion', 'con'),
    { ...named('pg_operator', 'opr', CREATE_OPERATOR), listed: 'oprcode <> 0' },
    named('pg_opclass', 'opc'),
    named('pg_opfamily', 'opf'),
    named('pg_ts_dict', 'dict'),
    {
      ...named('pg_ts_config', 'cfg'),
      version: 'ARRAY(SELECT m::text FROM pg_ts_config_map m WHERE mapcfg = o.oid), o.*',
    },
  ]
  if (schema) return ofSchemas
  const noticed = 'publication language transform am ts_parser ts_template foreign_data_wrapper foreign_server'.split(
    ' ',
  )
  if (major >= 15) noticed.push('publication_namespace')
  return [
    ...ofSchemas,
    {
      name: 'pg_largeobject_metadata',
      where: "pg_has_role(lomowner, 'USAGE')",
      version: 'o.xmin, md5(lo_get(o.oid))',
      create: "format('SELECT lo_from_bytea(%s, %L)', o.oid, lo_get(o.oid))",
      drop: "format('SELECT lo_unlink(%s)', o.oid)",
      owner: 'lomowner',
      acl: ['lomacl', "'L'"],
    },
    // A reset switches these off and on, which renews `xmin`.
    { name: 'pg_event_trigger', where: inDatabase, version: 'o.*', create: CREATE_EVENT_TRIGGER, owner: 'evtowner' },
    {
      name: 'pg_publication_rel',
      where: inDatabase,
      create: `format('ALTER PUBLICATION %I ADD TABLE ONLY %s', ${PUBLICATION}, prrelid::regclass) ${major >= 15 ? PUBLISHED_PART : ''}`,
      drop: `format('ALTER PUBLICATION %I DROP TABLE ONLY %s', ${PUBLICATION}, prrelid::regclass)`,
    },
    { name: 'pg_cast', where: inDatabase, create: CREATE_CAST },
    ...noticed.map((name) => ({ name: `pg_${name}`, where: inDatabase })),
  ]
}
