import { ledgerOf } from '../resource.ts'
import { catalogsOf, FIRST_OID, ofRelations, withExtent, type Catalog, type Extent } from './catalogs.ts'
import { defaultPrivilegesOf, detailQueries, settingsOf } from './details.ts'

/** One fact of a schema, such as a table, a default or a grant, with the statements that make and undo it. */
export interface Definition {
  /** For messages, such as `table public.users`. */
  object: string
  /** For a fact that can be compared but not made, this is an SQL comment that describes it. */
  create: string
  drop: string | null
}

/** A query for a number that changes with any definition. It is far cheaper than reading them. */
export function fingerprintQuery(extent: Extent): string {
  const objects = catalogsOf(extent).map(
    ({ name, where, version = 'o.xmin' }) => `SELECT o.oid, (o.oid, ${version})::text FROM ${name} o WHERE ${where}`,
  )
  const details = [
    `SELECT xmin::text FROM pg_attribute WHERE ${ofRelations('attrelid')} AND attnum > 0`,
    `SELECT xmin::text FROM pg_attrdef WHERE ${ofRelations('adrelid')}`,
    `SELECT xmin::text FROM pg_inherits WHERE ${ofRelations('inhrelid')}`,
    `SELECT indexrelid::text FROM pg_index WHERE (indisclustered OR indisreplident) AND ${ofRelations('indrelid')}`,
    `SELECT s::text FROM pg_sequence s WHERE ${ofRelations('seqrelid')}`,
    `SELECT xmin::text FROM pg_foreign_table WHERE ${ofRelations('ftrelid')}`,
    `SELECT xmin::text FROM pg_description WHERE objoid IN (TABLE schemas)`,
    `SELECT xmin::text FROM pg_description WHERE objoid >= ${FIRST_OID} ${extent.schema ? 'AND objoid IN (SELECT oid FROM objects)' : ''}`,
    `SELECT xmin::text FROM pg_default_acl WHERE ${defaultPrivilegesOf(extent)}`,
    `SELECT (setrole, setconfig)::text FROM pg_db_role_setting WHERE ${settingsOf(extent)}`,
    // This row is missing after something has emptied the list of written tables.
    `SELECT 'listed' FROM ${ledgerOf(extent.schema)}.written WHERE id = 0`,
  ]
  return `${withExtent(extent.schema)}, objects (oid, version) AS (${objects.join(' UNION ALL ')})
    SELECT sum(hashtextextended(version, 0)) AS fingerprint
    FROM (SELECT version FROM objects UNION ALL ${details.join(' UNION ALL ')}) versions`
}

/** A query for every `Definition`, in a good order to make them in. It needs an empty search path. */
export function definitionsQuery(extent: Extent): string {
  const objects = catalogsOf(extent).map(objectsQuery)
  const details = detailQueries(extent).map((query, index) => `SELECT ${objects.length + index}, * FROM (${query}) d`)
  // Partitions come before their parents, which adopt what they find instead of making it under another name.
  return `${withExtent(extent.schema)}, objects AS (${objects.join(' UNION ALL ')})
    SELECT object, make AS create, undo AS drop FROM (
      SELECT stage, relation, id, object,
        CASE WHEN implied THEN '-- ' || object || md5(make) ELSE coalesce(make, '-- ' || object || md5(content)) END AS make,
        CASE WHEN NOT implied THEN coalesce(undo, format('DROP %s IF EXISTS %s CASCADE', keyword, identity)) END AS undo
      FROM objects UNION ALL ${details.join(' UNION ALL ')}) definitions
    WHERE make IS NOT NULL ORDER BY stage, (SELECT count(*) FROM pg_partition_ancestors(relation)) DESC, id`
}

/** An object is `implied` if it comes with another: an extension's function, a key's index, a table's row type. */
function objectsQuery(catalog: Catalog, stage: number): string {
  const { name, where, create, drop = 'NULL', listed = 'true', implied = 'false', table = '0', owner, acl } = catalog
  // Everywhere but in its own catalog, a large object is known by the one that holds its bytes.
  const classId = `'${name.replace(/_metadata$/, '')}'::regclass`
  const content = (!create && catalog.version) || `to_jsonb(o) - '${owner}' - '${acl?.[0]}'`
  return `
    SELECT ${stage} - 0.5 * (${catalog.first ?? false})::int AS stage, ${classId} AS class, o.oid AS id, ${table}::oid AS relation, identity,
      type || ' ' || identity AS object, replace(regexp_replace(type, '^table |(?<=statistics) object', ''), '-', ' ') AS keyword,
      make, (${drop})::text AS undo, CASE WHEN make IS NULL THEN (${content})::text END AS content,
      ${owner ?? 'NULL::oid'} AS owner, ${acl?.[0] ?? 'NULL::aclitem[]'} AS acl, (${acl?.[1] ?? 'NULL'})::"char" AS kind,
      ${implied} OR EXISTS (SELECT FROM pg_depend WHERE classid = ${classId} AND objid = o.oid AND objsubid = 0
        AND deptype IN ('e', 'i') AND refobjid <> objid OFFSET 0) AS implied
    FROM (SELECT * FROM ${name} o WHERE ${where} AND ${listed} OFFSET 0) o, pg_identify_object(${classId}, o.oid, 0),
      LATERAL (SELECT (${create ?? 'NULL'})::text AS make OFFSET 0) made`
}
