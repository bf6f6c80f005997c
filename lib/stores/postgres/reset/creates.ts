// SQL expressions for the statements that Postgres has no pg_get_…def function for. See `Catalog` for their terms.

const collateClause = (id: string, usual: string): string =>
  `CASE WHEN ${id} <> ${usual} THEN ' COLLATE ' || ${id}::regcollation::text END`

/** The columns of `relation` that meet `condition`, as CREATE TABLE lists them. */
export const columnList = (relation: string, condition: string): string => `(
  SELECT string_agg(concat(quote_ident(attname), ' ', format_type(atttypid, atttypmod),
    ${collateClause('attcollation', '(SELECT t.typcollation FROM pg_type t WHERE t.oid = atttypid)')},
    CASE WHEN attgenerated <> '' THEN format(' GENERATED ALWAYS AS (%s) %s',
      (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)),
      CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END), ', ' ORDER BY attnum)
  FROM pg_attribute WHERE attrelid = ${relation} AND attnum > 0 AND NOT attisdropped AND ${condition})`

/** The options of the sequence `id`, as CREATE SEQUENCE lists them after its type. */
export const sequenceOptions = (id: string): string => `(
  SELECT format('INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s %s', seqincrement, seqmin, seqmax, seqstart,
    seqcache, CASE WHEN seqcycle THEN 'CYCLE' END) FROM pg_sequence WHERE seqrelid = ${id})`

export const TYPE_VERSION: string =
  "o.xmin, CASE typtype WHEN 'e' THEN ARRAY(SELECT xmin FROM pg_enum WHERE enumtypid = o.oid) END"

export const CREATE_TYPE: string = `CASE
  WHEN typtype = 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', identity,
    (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = o.oid))
  WHEN typtype = 'd' THEN concat('CREATE DOMAIN ', identity, ' AS ', format_type(typbasetype, typtypmod),
    ${collateClause('typcollation', '(SELECT t.typcollation FROM pg_type t WHERE t.oid = o.typbasetype)')},
    ' DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN ' NOT NULL' END)
  WHEN (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c'
    THEN format('CREATE TYPE %s AS (%s)', identity, ${columnList('typrelid', 'true')}) END`

const WITH_OPTIONS = "' WITH (' || array_to_string(reloptions, ', ') || ')'"
const UNLOGGED = "CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END"

/** A partition is made as a table of its own, and attached later. An index on its parent then adopts its indexes. */
export const CREATE_RELATION: string = `CASE
  WHEN relkind IN ('i', 'I') THEN regexp_replace(pg_get_indexdef(o.oid), ' ON ONLY ', ' ON ')
  WHEN relkind = 'v' THEN concat('CREATE VIEW ', identity, ${WITH_OPTIONS}, ' AS ', pg_get_viewdef(o.oid))
  WHEN relkind = 'm' THEN concat('CREATE MATERIALIZED VIEW ', identity, ${WITH_OPTIONS},
    ' AS ', rtrim(pg_get_viewdef(o.oid), ';'), ' WITH NO DATA')
  WHEN relkind = 'S' THEN format('CREATE %sSEQUENCE %s AS %s %s', ${UNLOGGED}, identity,
    (SELECT seqtypid::regtype FROM pg_sequence WHERE seqrelid = o.oid), ${sequenceOptions('o.oid')})
  WHEN relkind IN ('r', 'p') THEN concat('CREATE ', ${UNLOGGED}, 'TABLE ', identity,
    ' (', ${columnList('o.oid', '(attislocal OR relispartition)')}, ')',
    (SELECT ' INHERITS (' || string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) || ')'
      FROM pg_inherits WHERE inhrelid = o.oid AND NOT relispartition),
    CASE relkind WHEN 'p' THEN ' PARTITION BY ' || pg_get_partkeydef(o.oid) END, ${WITH_OPTIONS}) END`

export const CONSTRAINED: string =
  "CASE conrelid WHEN 0 THEN 'DOMAIN ' || contypid::regtype ELSE 'TABLE ' || conrelid::regclass END"

/** The name of the role `id` in a GRANT or a policy. */
export const roleName = (id: string): string => `CASE ${id} WHEN 0 THEN 'PUBLIC' ELSE ${id}::regrole::text END`

export const CREATE_POLICY: string = `concat('CREATE POLICY ', identity, CASE WHEN NOT polpermissive THEN ' AS RESTRICTIVE' END,
  ' FOR ', '{"r": "SELECT", "a": "INSERT", "w": "UPDATE", "d": "DELETE", "*": "ALL"}'::json ->> polcmd::text,
  ' TO ', (SELECT string_agg(${roleName('id')}, ', ') FROM unnest(polroles) id),
  ' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')`

/** It stays off until the reset is over. */
export const CREATE_EVENT_TRIGGER: string = `format('CREATE EVENT TRIGGER %1$s ON %s %s EXECUTE FUNCTION %s; ALTER EVENT TRIGGER %1$s DISABLE',
  identity, evtevent, (SELECT 'WHEN TAG IN (' || string_agg(quote_literal(tag), ', ') || ')' FROM unnest(evttags) tag),
  evtfoid::regprocedure)`

export const PUBLICATION: string = '(SELECT pubname FROM pg_publication WHERE oid = prpubid)'

export const PUBLISHED_PART: string = `|| concat(
  (SELECT ' (' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')' FROM pg_attribute
    WHERE attrelid = prrelid AND attnum = ANY (prattrs)),
  ' WHERE (' || pg_get_expr(prqual, prrelid) || ')')`

/** `, NAME = function` for each of these options whose column names one. */
const functionOptions = (columns: Record<string, string>): string =>
  Object.entries(columns)
    .map(([name, id]) => `', ${name} = ' || nullif(${id}, 0)::regproc`)
    .join()

const operatorName = (id: string): string =>
  `(SELECT format('OPERATOR(%s.%s)', p.oprnamespace::regnamespace, p.oprname) FROM pg_operator p WHERE p.oid = ${id})`

/** Of the aggregates, it covers the ordinary ones: not those over an ordered set, a moving frame or serialised state. */
export const CREATE_ROUTINE: string = `CASE WHEN prokind <> 'a' THEN pg_get_functiondef(o.oid) ELSE (
  SELECT concat(format('CREATE AGGREGATE %s.%I (%s) (STYPE = %s, SSPACE = %s, PARALLEL = %s', pronamespace::regnamespace,
      proname, coalesce(nullif(pg_get_function_arguments(o.oid), ''), '*'), aggtranstype::regtype, aggtransspace,
      '{"s": "safe", "r": "restricted", "u": "unsafe"}'::json ->> proparallel::text),
    ${functionOptions({ SFUNC: 'aggtransfn', FINALFUNC: 'aggfinalfn', COMBINEFUNC: 'aggcombinefn' })},
    ', FINALFUNC_EXTRA = ' || aggfinalextra, ', INITCOND = ' || quote_literal(agginitval), ', SORTOP = ' || ${operatorName('aggsortop')}, ')')
  FROM pg_aggregate WHERE aggfnoid = o.oid AND aggkind = 'n' AND aggfinalmodify = 'r' AND aggmtransfn = 0 AND aggserialfn = 0) END`

export const CREATE_OPERATOR: string = `concat('CREATE OPERATOR ', oprnamespace::regnamespace, '.', oprname,
  ' (HASHES = ' || oprcanhash, ', MERGES = ' || oprcanmerge, ${functionOptions({ FUNCTION: 'oprcode', RESTRICT: 'oprrest', JOIN: 'oprjoin' })},
  ', LEFTARG = ' || nullif(oprleft, 0)::regtype, ', RIGHTARG = ' || nullif(oprright, 0)::regtype,
  ', COMMUTATOR = ' || ${operatorName('o.oprcom')}, ', NEGATOR = ' || ${operatorName('o.oprnegate')}, ')')`

export const CREATE_CAST: string = `concat('CREATE CAST ', identity,
  CASE castmethod WHEN 'f' THEN ' WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN ' WITH INOUT' ELSE ' WITHOUT FUNCTION' END,
  CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END)`
