import { SETTING_VALUE, SETTINGS } from '../settings.ts'
import { ofRelations, type Extent } from './catalogs.ts'
import { columnList, roleName, sequenceOptions } from './creates.ts'

/**
 * Queries for the definitions that adjust an object instead of making one. Each may read `objects`, and answers with
 * a table's id, a number to sort by, the object's name, and the statements that make and undo the fact.
 */
export function detailQueries(extent: Extent): string[] {
  const ofTables = [columns(extent), SEQUENCES, TABLES, LAYOUTS, PARTITIONS, HOOKS]
  return [...ofTables, OWNERS, COMMENTS, grants(extent), settings(extent)]
}

/** Which rows of pg_default_acl are the copy's. */
export function defaultPrivilegesOf({ schema }: Extent): string {
  return schema ? 'defaclnamespace IN (TABLE schemas)' : 'true'
}

/** Which rows of pg_db_role_setting are the copy's. */
export function settingsOf({ schema }: Extent): string {
  return schema ? 'false' : 'setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())'
}

/** The columns of one answer that is an ALTER TABLE, from the clauses `make` and `undo`. */
const alterTable = (table: string, order: string, only: string = "'ONLY '"): string => `
  ${table}, ${order}, 'table ' || ${table}::regclass,
  'ALTER TABLE ' || ${only} || ${table}::regclass || ' ' || make, 'ALTER TABLE ' || ${only} || ${table}::regclass || ' ' || undo`

const storage = (code: string): string =>
  `'SET STORAGE ' || ('{"p": "PLAIN", "e": "EXTERNAL", "m": "MAIN", "x": "EXTENDED"}'::json ->> ${code}::text)`

/** From Postgres 18, NOT NULL is a constraint like any other. 19 keeps options of its own beside a user's. */
function columns({ major }: Extent): string {
  return `
    SELECT ${alterTable('attrelid', 'attrelid', 'scope')}
    FROM pg_attribute JOIN pg_class c ON c.oid = attrelid JOIN pg_type t ON t.oid = atttypid
      LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum),
      LATERAL (VALUES
        (attnotnull AND ${major < 18}, '', 'SET NOT NULL', 'DROP NOT NULL'),
        (atthasdef AND attgenerated = '', 'ONLY ', 'SET DEFAULT ' || pg_get_expr(adbin, adrelid), 'DROP DEFAULT'),
        (attstattarget >= 0, 'ONLY ', 'SET STATISTICS ' || attstattarget, 'SET STATISTICS -1'),
        (attstorage <> typstorage, 'ONLY ', ${storage('attstorage')}, ${storage('typstorage')}),
        (${major >= 14 ? "attcompression <> ''" : 'false'}, 'ONLY ',
          'SET COMPRESSION ' || ${major >= 14 ? "CASE attcompression WHEN 'p' THEN 'pglz' ELSE 'lz4' END" : "''"}, 'SET COMPRESSION DEFAULT'),
        (attoptions::text ~ 'n_distinct', 'ONLY ', 'SET (' || (SELECT string_agg(o, ', ') FROM unnest(attoptions) o WHERE o ~ '^n_distinct') || ')', 'RESET (n_distinct, n_distinct_inherited)')
      ) clauses (holds, scope, does, undoes),
      LATERAL (SELECT format('ALTER %I %s', attname, does), format('ALTER %I %s', attname, undoes)) whole (make, undo)
    WHERE ${ofRelations('attrelid')} AND attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p', 'f', 'v', 'm') AND holds`
}

/** The sequences that belong to a column, as its identity or as a serial's. */
const SEQUENCES = `
  SELECT 0, objid, 'sequence ' || objid::regclass,
    CASE deptype WHEN 'a' THEN format('ALTER SEQUENCE %s OWNED BY %s.%I', objid::regclass, attrelid::regclass, attname)
      ELSE format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)', attrelid::regclass, attname,
        CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, objid::regclass, ${sequenceOptions('objid')}) END,
    CASE deptype WHEN 'a' THEN format('ALTER SEQUENCE %s OWNED BY NONE', objid::regclass)
      ELSE format('ALTER TABLE %s ALTER %I DROP IDENTITY', attrelid::regclass, attname) END
  FROM pg_sequence JOIN pg_depend ON (classid, objid) = ('pg_class'::regclass, seqrelid)
    JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
  WHERE ${ofRelations('seqrelid')} AND refclassid = classid AND deptype IN ('a', 'i')`

const indexWhere = (flag: string): string =>
  `(SELECT quote_ident(i.relname) FROM pg_index JOIN pg_class i ON i.oid = indexrelid WHERE indrelid = c.oid AND ${flag})`

const TABLES = `
  SELECT ${alterTable('c.oid', 'c.oid')} FROM pg_class c, LATERAL (VALUES
    (relrowsecurity, 'ENABLE ROW LEVEL SECURITY', 'DISABLE ROW LEVEL SECURITY'),
    (relforcerowsecurity, 'FORCE ROW LEVEL SECURITY', 'NO FORCE ROW LEVEL SECURITY'),
    (relhasindex, 'CLUSTER ON ' || ${indexWhere('indisclustered')}, 'SET WITHOUT CLUSTER'),
    (relkind <> 'm', 'REPLICA IDENTITY ' || CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING'
      WHEN 'i' THEN 'USING INDEX ' || ${indexWhere('indisreplident')} END, 'REPLICA IDENTITY DEFAULT')
  ) clauses (holds, make, undo) WHERE ${ofRelations('c.oid')} AND relkind IN ('r', 'p', 'm') AND holds
  UNION ALL
  SELECT 0, oid, 'materialized view ' || oid::regclass, format('REFRESH MATERIALIZED VIEW %s WITH NO DATA', oid::regclass),
    format('REFRESH MATERIALIZED VIEW %s', oid::regclass) FROM pg_class WHERE ${ofRelations('oid')} AND NOT relispopulated`

/** What an unusual table has beyond its CREATE TABLE, so that one that is made again without it is noticed. */
const LAYOUTS = `
  SELECT 0, c.oid, 'table ' || c.oid::regclass, '-- ' || (c.oid::regclass, reloftype::regtype, relam, reltablespace,
    (SELECT f FROM pg_foreign_table f WHERE ftrelid = c.oid), ${columnList('c.oid', 'true')})::text, NULL
  FROM pg_class c WHERE ${ofRelations('c.oid')} AND relkind IN ('r', 'f') AND (reloftype <> 0 OR reltablespace <> 0
    OR relam <> (SELECT oid FROM pg_am WHERE amname = 'heap') OR (NOT relispartition AND c.oid IN (SELECT inhrelid FROM pg_inherits)))`

const PARTITIONS = `
  SELECT ${alterTable('inhparent', 'c.oid', "''")} FROM pg_class c JOIN pg_inherits ON inhrelid = c.oid,
    format('ATTACH PARTITION %s %s', c.oid::regclass, pg_get_expr(relpartbound, c.oid)) make,
    format('DETACH PARTITION %s', c.oid::regclass) undo
  WHERE ${ofRelations('c.oid')} AND relpartbound IS NOT NULL`

/** A query for every trigger and rule: its table, `TRIGGER name` or `RULE name`, and its state as code and clause. */
export const ALL_HOOKS: string = `
  SELECT *, '{"O": "ENABLE ", "D": "DISABLE ", "A": "ENABLE ALWAYS ", "R": "ENABLE REPLICA "}'::json ->> state::text || hook AS clause
  FROM (
    SELECT tgrelid, 'TRIGGER ' || quote_ident(tgname), tgenabled, tgisinternal AND tgconstraint <> 0 FROM pg_trigger
    UNION ALL SELECT ev_class, 'RULE ' || quote_ident(rulename), ev_enabled, rulename = '_RETURN' FROM pg_rewrite
  ) hooks (relation, hook, state, internal)`

const HOOKS = `
  SELECT ${alterTable('relation', 'relation')}
  FROM (SELECT *, clause AS make, 'ENABLE ' || hook AS undo FROM (${ALL_HOOKS}) h) h WHERE ${ofRelations('relation')} AND state <> 'O'`

const OWNERS = `
  SELECT 0, id, object, format('ALTER %s %s OWNER TO %s', keyword, identity, owner::regrole),
    format('ALTER %s %s OWNER TO CURRENT_USER', keyword, identity)
  FROM objects WHERE pg_get_userbyid(owner) <> current_user AND NOT implied AND keyword <> 'index'`

const COMMENTS = `
  SELECT 0, id, object, format('COMMENT ON %s IS %L', target, description), format('COMMENT ON %s IS NULL', target)
  FROM objects JOIN pg_description ON (classoid, objoid) = (class, id),
    coalesce('COLUMN ' || identity || '.' || (SELECT quote_ident(attname) FROM pg_attribute WHERE (attrelid, attnum) = (id, objsubid)),
      keyword || ' ' || identity) target`

/** Each privilege that differs from those of a new object. `head` and `tail` go round its GRANT or REVOKE. */
function grants(extent: Extent): string {
  const listed = (acl: string): string =>
    `SELECT grantee, privilege_type, is_grantable FROM aclexplode(nullif(${acl}, '{}'))`
  return `
    SELECT 0, id, object, CASE WHEN added THEN give ELSE take END, CASE WHEN added THEN take ELSE give END FROM (
      SELECT id, object, '', 'ON ' || regexp_replace(replace(keyword, 'aggregate', 'function'), '.*view|foreign table', 'table')
        || ' ' || identity, acl, acldefault(kind, owner) FROM objects WHERE acl IS NOT NULL
      UNION ALL SELECT attrelid, 'table ' || attrelid::regclass, '', format('(%I) ON %s', attname, attrelid::regclass), attacl, NULL
        FROM pg_attribute WHERE ${ofRelations('attrelid')} AND attacl IS NOT NULL AND NOT attisdropped
      UNION ALL SELECT oid, 'default privileges',
        concat('ALTER DEFAULT PRIVILEGES FOR ROLE ', defaclrole::regrole, ' IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace, ' '),
        'ON ' || ('{"r": "TABLES", "S": "SEQUENCES", "f": "FUNCTIONS", "T": "TYPES", "n": "SCHEMAS", "L": "LARGE OBJECTS"}'::json ->> defaclobjtype::text),
        defaclacl, CASE defaclnamespace WHEN 0 THEN acldefault(translate(defaclobjtype, 'S', 's')::"char", defaclrole) END
        FROM pg_default_acl WHERE ${defaultPrivilegesOf(extent)}
    ) lists (id, object, head, tail, acl, usual),
    LATERAL (
      SELECT true, * FROM (${listed('acl')} EXCEPT ${listed('usual')}) more
      UNION ALL SELECT false, * FROM (${listed('usual')} EXCEPT ${listed('acl')}) fewer
    ) differences (added, grantee, privilege, grantable),
    format('%sGRANT %s %s TO %s%s', head, privilege, tail, ${roleName('grantee')}, CASE WHEN grantable THEN ' WITH GRANT OPTION' END) give,
    format('%sREVOKE %s %s FROM %s CASCADE', head, privilege, tail, ${roleName('grantee')}) take`
}

/** The statements look up the database's name, since each clone has another. */
function settings(extent: Extent): string {
  const alter = (clause: string): string =>
    `format('DO %L', format('BEGIN EXECUTE %L || quote_ident(current_database()) || %L; END',
      concat('ALTER ', 'ROLE ' || nullif(setrole, 0)::regrole || ' IN ', 'DATABASE '), ${clause}))`
  return `
    SELECT 0, setrole, 'setting ' || name, ${alter(`' SET ' || name || ' TO ' || ${SETTING_VALUE}`)}, ${alter("' RESET ' || name")}
    FROM ${SETTINGS} WHERE ${settingsOf(extent)}`
}
