import { queries, quoted, select, type Client } from './connect.ts'

export interface Column {
  name: string
  type: string
}

/** What it takes to copy a table's rows. */
export interface Table {
  name: string
  engine: string
  /** Those that hold values of their own. */
  columns: Column[]
  /** The columns of its primary key, if that is made of whole ones among those. */
  key: string[]
  /** MariaDB keeps its earlier rows too. */
  isVersioned: boolean
  isPartitioned: boolean
}

/** Their rows are in other tables, or on other servers. */
const HOLD_NOTHING = /^(mrg_myisam|federated|blackhole|connect|spider|sphinx)$/i

const TABLES = `SELECT table_name AS name, engine AS engine, table_type AS type, create_options AS options
  FROM information_schema.tables WHERE table_schema = DATABASE() AND table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')`

const COLUMNS = `SELECT table_name AS owner, column_name AS name, data_type AS type, generation_expression AS expression
  FROM information_schema.columns WHERE table_schema = DATABASE() ORDER BY ordinal_position`

const KEYS = `SELECT table_name AS owner, column_name AS name, sub_part AS prefix
  FROM information_schema.statistics WHERE table_schema = DATABASE() AND index_name = 'PRIMARY' ORDER BY seq_in_index`

const COUNTERS = `SELECT table_name AS name, table_type AS type, CAST(auto_increment AS CHAR) AS next
  FROM information_schema.tables WHERE table_schema = DATABASE()`

/** Those of the client's database that hold rows. */
export async function tablesOf(client: Client): Promise<Table[]> {
  const [tables = [], allColumns = [], keys = []] = await queries<Record<string, string | null>>(client, [
    TABLES,
    COLUMNS,
    KEYS,
  ])
  return tables.flatMap((table) => {
    if (HOLD_NOTHING.test(table.engine ?? '')) return []
    const own = allColumns.filter(
      ({ owner, expression }) => owner === table.name && /^(ROW (START|END))?$/.test(expression ?? ''),
    )
    const isVersioned = table.type === 'SYSTEM VERSIONED'
    const hidden = isVersioned && !own.some(({ expression }) => expression) ? ['row_start', 'row_end'] : []
    const columns = [
      ...own.map(({ name, type }) => ({ name: `${name}`, type: `${type}` })),
      ...hidden.map((name) => ({ name, type: 'timestamp' })),
    ]
    const key = keys.filter(({ owner }) => owner === table.name)
    const isWhole = key.every(({ name, prefix }) => prefix === null && columns.some((column) => column.name === name))
    const isPartitioned = table.options?.includes('partitioned') ?? false
    return {
      name: `${table.name}`,
      engine: `${table.engine}`,
      columns,
      key: isWhole ? key.map(({ name }) => `${name}`) : [],
      isVersioned,
      isPartitioned,
    }
  })
}

export function columnList({ columns }: Table): string {
  return columns.map(({ name }) => quoted(name)).join()
}

/** What to select from, for all of its rows. */
export function allRows({ name, isVersioned }: Table, database: string): string {
  return `${quoted(database, name)}${isVersioned ? ' FOR SYSTEM_TIME ALL' : ''}`
}

/** For each AUTO_INCREMENT column and sequence, the statement that gives it the next value that it has now. */
export async function countersOf(client: Client): Promise<string[]> {
  const statements: string[] = []
  for (const { name, type, next } of await select<{ name: string; type: string; next: string | null }>(
    client,
    COUNTERS,
  )) {
    if (next) statements.push(`ALTER TABLE ${quoted(name)} AUTO_INCREMENT = ${next}`)
    if (type !== 'SEQUENCE') continue
    const [row] = await select<{ next: string }>(
      client,
      `SELECT CAST(next_not_cached_value AS CHAR) AS next FROM ${quoted(name)}`,
    )
    statements.push(`ALTER SEQUENCE ${quoted(name)} RESTART WITH ${row?.next}`)
  }
  return statements
}

/** Runs those of `counters` that would change something. */
export async function restoreCounters(client: Client, counters: string[]): Promise<void> {
  const now = new Set(await countersOf(client))
  await queries(
    client,
    counters.filter((statement) => !now.has(statement)),
  )
}
