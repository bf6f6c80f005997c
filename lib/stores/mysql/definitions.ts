import { isRefusal, queries, quoted, select, type Client, type Refusal } from './connect.ts'
import { unqualified } from './dialect.ts'

/** In the order in which they can be made. */
const KINDS = [
  'DATABASE',
  'SEQUENCE',
  'TABLE',
  'PACKAGE',
  'PACKAGE BODY',
  'FUNCTION',
  'PROCEDURE',
  'VIEW',
  'TRIGGER',
  'EVENT',
] as const

/** An object of a database, in words that would make it in any other. */
export interface Definition {
  kind: (typeof KINDS)[number]
  name: string
  create: string
  /** The variables of the session that made it. `collation_database` is the database's at that time. */
  session: Record<string, string>
  /** A trigger's. */
  table?: string
  /** A trigger's place among those of its event. */
  position?: number
  /** A table to make it like, as SQL, if `isBlurred`. */
  original?: string
}

type Listed = Pick<Definition, 'kind' | 'name' | 'table' | 'position'>

/** Lets rows be copied as they are, in any order, and keeps what the server shows from depending on its settings. */
export const COPYING = `SET NAMES utf8mb4, SESSION sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', time_zone = '+00:00',
  foreign_key_checks = 0, sql_quote_show_create = 1, sql_safe_updates = 0, explicit_defaults_for_timestamp = 1
  /*!80003 , information_schema_stats_expiry = 0, max_execution_time = 0 */
  /*M!100201 , check_constraint_checks = 0, max_statement_time = 0 */ /*M!101100 , system_versioning_insert_history = 1 */`

const LISTS = [
  `SELECT IF(table_type IN ('VIEW', 'SEQUENCE'), table_type, 'TABLE') AS kind, table_name AS name
    FROM information_schema.tables WHERE table_schema = DATABASE()`,
  'SELECT routine_type AS kind, routine_name AS name FROM information_schema.routines WHERE routine_schema = DATABASE()',
  `SELECT 'TRIGGER' AS kind, trigger_name AS name, event_object_table AS \`table\`, action_order AS position
    FROM information_schema.triggers WHERE event_object_schema = DATABASE()`,
  "SELECT 'EVENT' AS kind, event_name AS name FROM information_schema.events WHERE event_schema = DATABASE()",
  `SELECT schema_name AS name, default_collation_name AS kind FROM information_schema.schemata WHERE schema_name = DATABASE()`,
]

const SESSION = ['sql_mode', 'time_zone', 'character_set_client', 'collation_connection']

/** Those of the client's database, without their counters. The session is as `COPYING` leaves it. */
export async function definitionsOf(
  client: Client,
  isWanted: (name: string) => boolean = () => true,
): Promise<Definition[]> {
  const lists = await queries<Listed>(client, LISTS)
  const { name: database, kind: collation } = lists.pop()?.[0] ?? { name: '', kind: '' }
  const order = (a: Listed, b: Listed): number =>
    KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || (a.position ?? 0) - (b.position ?? 0) || (a.name < b.name ? -1 : 1)
  const listed = lists
    .flat()
    .filter(({ name }) => isWanted(name))
    .toSorted(order)
  const shown = await queries<Record<string, string>>(
    client,
    listed.map(({ kind, name }) => `SHOW CREATE ${kind} ${quoted(name)}`),
  )
  const definitions = listed.map((object, index): Definition => {
    const row = shown[index]?.[0] ?? {}
    const text =
      Object.entries(row).find(([column]) => /^(Create \w+( Body)?|SQL Original Statement)$/.test(column))?.[1] ?? ''
    const session = Object.fromEntries(SESSION.flatMap((name) => (row[name] === undefined ? [] : [[name, row[name]]])))
    if (row['Database Collation']) session.collation_database = row['Database Collation']
    return { ...object, create: unqualified(object.kind === 'TABLE' ? plainTable(text) : text, database), session }
  })
  return [{ kind: 'DATABASE', name: '', create: `ALTER DATABASE COLLATE ${collation}`, session: {} }, ...definitions]
}

/** Makes them in the client's database, whose collation is that of the `DATABASE` among `all`. */
export async function createAll(client: Client, wanted: Definition[], all: Definition[]): Promise<void> {
  // A view may be built on another.
  for (let left = wanted; left.length > 0;) {
    const failures = new Map<Definition, Refusal>()
    for (const definition of left) {
      await create(client, definition, all[0]?.create ?? '').catch((error) => {
        if (!isRefusal(error)) throw error
        error.message = `${labelOf(definition)} can't be made: ${error.message}`
        if (definition.kind !== 'VIEW') throw error
        failures.set(definition, error)
      })
    }
    if (failures.size === left.length) throw [...failures.values()][0]
    left = [...failures.keys()]
  }
}

export async function dropAll(client: Client, definitions: Definition[]): Promise<void> {
  const objects = definitions.filter(({ kind }) => kind !== 'DATABASE').toReversed()
  await queries(
    client,
    objects.map(({ kind, name }) => `DROP ${kind} IF EXISTS ${quoted(name)}`),
  )
}

/** Whether the server may have shown a table with `?` for an emoji or a byte, in a default or a list of values. */
export function isBlurred({ kind, create: text }: Definition): boolean {
  return kind === 'TABLE' && /( (enum|set)\('(?:[^']*',?')*| DEFAULT '(?:[^']*'')*)[^']*[?\ufffd]/.test(text)
}

export function labelOf({ kind, name }: Definition): string {
  return `${kind.toLowerCase()} ${name}`.trim()
}

async function create(client: Client, definition: Definition, ownCollation: string): Promise<void> {
  const { name: table, create: text, session, original } = definition
  if (original) {
    const keys = text.match(/(?<=^  )CONSTRAINT .* FOREIGN KEY .*[^,\n]/gm) ?? []
    const changes = keys.length > 0 ? [`ALTER TABLE ${quoted(table)} ADD ${keys.join(', ADD ')}`] : []
    return queries(client, [`CREATE TABLE ${quoted(table)} LIKE ${original}`, ...changes]).then(() => {})
  }
  const { collation_database: collation, ...variables } = session
  if (Object.keys(variables).length === 0) return client.query(text).then(() => {})
  // The text is sent as UTF-8, whatever it was first written in.
  if (/[^\0-~]/.test(text) && !variables.character_set_client?.startsWith('utf8')) delete variables.character_set_client
  const differs = collation !== undefined && !ownCollation.endsWith(` ${collation}`)
  if (differs) await client.query(`ALTER DATABASE COLLATE ${collation}`)
  try {
    await select(
      client,
      'SET ' +
        Object.keys(variables)
          .map((name) => `${name} = ?`)
          .join(),
      Object.values(variables),
    )
    await client.query(text)
  } finally {
    await queries(client, [COPYING, ...(differs ? [ownCollation] : [])])
  }
}

/** MySQL shows the collation that a column has from its table, and would take that for the column's own. */
function plainTable(text: string): string {
  const collation = /^\) .*? COLLATE=(\w+)/m.exec(text)?.[1]
  const inherited = new RegExp(String.raw`^(  \`(?:[^\`]|\`\`)+\` \w+(?:\(.*?\))?) COLLATE ${collation}\b`, 'gm')
  return text.replace(/^(\) .*?) AUTO_INCREMENT=\d+/m, '$1').replace(inherited, '$1')
}
