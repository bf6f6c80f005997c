import { escapeLiteral } from 'pg'
import { queries } from '../connect.ts'
import { ALL_HOOKS } from './details.ts'
import { QUALIFIED_NAME, rowSecurity, seedRows, type Seed, type Table } from './ledger.ts'
import { attempt, resetError, switched, type Session, type Switch } from './session.ts'

export interface RestoredRows {
  /** The tables that were filled anew. */
  refilled: Table[]
  /** Whether anything was switched off and on, which changes the schema's fingerprint. */
  altered: boolean
  /** What could not be restored. */
  problem?: string
}

/** Puts the seed's rows back in those of `suspects` that differ from it. */
export async function restoreRows(session: Session, seed: Seed, suspects: Table[]): Promise<RestoredRows> {
  const readable = suspects.filter(({ isSecured }) => !isSecured)
  const counting = ({ name, isSeedRow }: Table): string =>
    `SELECT count(*) FILTER (WHERE ${isSeedRow}) AS kept, count(*) AS total FROM ONLY ${name}`
  const counts = await queries(session.client, readable.map(counting))
  const whose = (count: string): Table[] =>
    readable.filter((table, index) => Number(counts[index]?.rows[0][count]) !== table.count)
  const short = new Set([...whose('kept'), ...suspects.filter(({ isSecured }) => isSecured)])
  const changed = [...new Set([...short, ...whose('total')])]
  const tables = changed.filter(({ isView }) => !isView)

  const restored: RestoredRows = { refilled: [], altered: false }
  if (tables.length > 0) {
    const plan = session.isReplica ? asReplica(session, tables, short) : await asOwner(session, seed, tables)
    const switches = [...plan.touched.flatMap(rowSecurity), ...(await obstacles(session, plan.touched))]
    await queries(session.client, switched(switches, plan.statements))
    restored.refilled = plan.refilled
    restored.altered = switches.length > 0
  }
  for (const view of seed.tables.filter((table) => table.isView && changed.includes(table))) {
    restored.problem ??= await restoreView(session, view)
    restored.refilled = [...restored.refilled, view]
  }
  return restored
}

interface Plan {
  touched: Table[]
  refilled: Table[]
  statements: string[]
}

/** A replica's writes skip foreign keys, and need no lock that a reader holds. Where rows were only added, they go. */
function asReplica(session: Session, tables: Table[], short: Set<Table>): Plan {
  const statements = tables.flatMap((table) =>
    short.has(table)
      ? [`DELETE FROM ONLY ${table.name}`, refill(session, table)]
      : `DELETE FROM ONLY ${table.name} WHERE NOT (${table.isSeedRow})`,
  )
  return { touched: tables, refilled: tables.filter((table) => short.has(table)), statements }
}

/** Empties the tables and all that refer to them, and fills them in one statement, so that foreign keys hold. */
async function asOwner(session: Session, seed: Seed, changed: Table[]): Promise<Plan> {
  const { rows } = await session.client.query<{ name: string; partitioned: boolean }>(
    `WITH RECURSIVE links (cause, effect) AS (
      SELECT confrelid, conrelid FROM pg_constraint WHERE contype = 'f'
      UNION ALL SELECT inhparent, inhrelid FROM pg_inherits UNION ALL SELECT inhrelid, inhparent FROM pg_inherits),
    reached (id) AS (SELECT unnest($1::regclass[])::oid UNION SELECT effect FROM links JOIN reached ON cause = id)
    SELECT ${QUALIFIED_NAME} AS name, relkind = 'p' AS partitioned FROM reached JOIN pg_class c ON c.oid = id`,
    [changed.map(({ name }) => name)],
  )
  const known = new Map(seed.tables.map((table) => [table.name, table]))
  const tables = rows.flatMap(({ name, partitioned }) => (partitioned ? [] : (known.get(name) ?? refuseToEmpty(name))))
  const statements = [
    `TRUNCATE ${rows.map(({ name }) => name).join()}`,
    `WITH ${tables.map((table) => `fill${table.index} AS (${refill(session, table)})`).join()} SELECT`,
    'SET CONSTRAINTS ALL IMMEDIATE',
  ]
  return { touched: tables, refilled: tables, statements }
}

function refuseToEmpty(table: string): never {
  throw resetError(`without a superuser, it would have to empty ${table}, whose rows are not part of the seed`)
}

/** The triggers and rules that would fire, and the lack of a key, for which a publication forbids DELETE. */
async function obstacles({ client, isReplica }: Session, tables: Table[]): Promise<Switch[]> {
  const { rows } = await client.query<Switch>({
    name: 'obstacles',
    text: `
      SELECT format('ALTER TABLE ONLY %s %s', relation::regclass, off) AS off, format('ALTER TABLE ONLY %s %s', relation::regclass, "on") AS on
      FROM (
        SELECT relation, 'DISABLE ' || hook AS off, clause AS on FROM (${ALL_HOOKS}) hooks
        WHERE state IN ('A', '${isReplica ? 'R' : 'O'}') AND NOT internal AND hook <> 'TRIGGER harness_reset'
        UNION ALL SELECT oid, 'REPLICA IDENTITY FULL', 'REPLICA IDENTITY ' || CASE relreplident WHEN 'n' THEN 'NOTHING' ELSE 'DEFAULT' END
        FROM pg_class WHERE ${isReplica} AND relreplident IN ('d', 'n') AND EXISTS (SELECT FROM pg_publication WHERE pubdelete)
          AND pg_get_replica_identity_index(oid) IS NULL
      ) switches WHERE relation = ANY ($1::text[]::regclass[])`,
    values: [tables.map(({ name }) => name)],
  })
  return rows
}

/**
 * A materialized view may have been stale in the seed, or depend on the clock, and then a refresh gives other rows.
 * Only a superuser can write to it, by having the catalog call it a table for a moment.
 */
async function restoreView(session: Session, view: Table): Promise<string | undefined> {
  const { name } = view
  const digest = (rows: string): string =>
    `(SELECT coalesce(sum(hashtextextended(ROW(v.*)::text, 0)), 0) FROM ${rows} v)`
  const isRight = async (): Promise<boolean> =>
    (await session.client.query(`SELECT WHERE ${digest(name)} = ${digest(`(${seedRows(session, view)})`)}`))
      .rowCount === 1
  if (await isRight()) return undefined
  if (!(await attempt(session, `REFRESH MATERIALIZED VIEW ${name}`)) && (await isRight())) return undefined
  const disguise = (kind: string): string =>
    `UPDATE pg_class SET relkind = '${kind}', relhasrules = ${kind === 'm'} WHERE oid = ${escapeLiteral(name)}::regclass`
  const writing = [disguise('r'), `DELETE FROM ${name}`, refill(session, view), disguise('m')].join(';')
  if (!(await attempt(session, writing))) return undefined
  return `a refresh doesn't give materialized view ${name} the seed's rows, and only a superuser can write to it`
}

function refill(session: Session, table: Table): string {
  const { name, columns } = table
  return `INSERT INTO ${name} ${columns ? `(${columns})` : ''} OVERRIDING SYSTEM VALUE
    SELECT ${columns ?? ''} FROM (${seedRows(session, table)}) seed`
}

/** Statements that set every sequence back. Only a restart makes other sessions drop the numbers they have cached. */
export function restoreSequences({ sequences }: Seed): string[] {
  const values = escapeLiteral(JSON.stringify(sequences))
  return [
    ...sequences.filter(({ cached }) => cached).map(({ name }) => `ALTER SEQUENCE ${name} RESTART`),
    `SELECT count(setval(name, value, called)) FROM json_to_recordset(${values}) AS s (name regclass, value bigint, called bool)`,
  ]
}
