import { queries, quoted, type Client } from '../connect.ts'
import { allRows, columnList, type Column } from '../tables.ts'
import { ledgerOf, type SeedTable } from './track.ts'

/** Values of these types are equal only if they are the same. Text may be equal in another case, or with more spaces. */
const EXACT = /int$|^(decimal|float|double|bit|date|time|datetime|timestamp|year)$/

/** The statements that would give each of `tables` the seed's rows again, for those that have others. */
export async function repairsOf(
  client: Client,
  database: string,
  tables: SeedTable[],
): Promise<Map<SeedTable, string[]>> {
  const answers = await queries<Record<string, unknown>>(
    client,
    tables.flatMap((table) => comparison(database, table)),
  )
  const repairs = new Map<SeedTable, string[]>()
  for (const [index, table] of tables.entries()) {
    const [now = [], other = []] = answers.slice(2 * index)
    if (!isKeyed(table)) {
      if (JSON.stringify(now) !== JSON.stringify(other)) repairs.set(table, refill(database, table))
      continue
    }
    const [total, same] = [Number(now[0]?.count), Number(other[0]?.count)]
    const statements = [
      ...(same < total ? [deleteOthers(database, table)] : []),
      ...(same < table.count ? [insertMissing(database, table)] : []),
    ]
    if (statements.length > 0) repairs.set(table, statements)
  }
  return repairs
}

/** Statements that write to a table which has the seed's rows, and leave it as it was. */
export function rewrite(database: string, table: SeedTable): string[] {
  return isKeyed(table)
    ? [`DELETE FROM ${quoted(table.name)} LIMIT 1`, insertMissing(database, table)]
    : refill(database, table)
}

/** The locks that these need besides the table's own. A statement that names a table twice needs an alias, locked apart. */
export function locksOf(database: string, table: SeedTable): string[] {
  const alias = isKeyed(table) ? [`${quoted(table.name)} AS ${aliasOf(table)} READ`] : []
  return [...alias, ...(table.copy ? [`${copyOf(database, table)} READ`] : [])]
}

/** Two queries. With a key they count its rows and the seed's among them. Without, they list its rows and the seed's. */
function comparison(database: string, table: SeedTable): string[] {
  const [name, copy] = [quoted(table.name), copyOf(database, table)]
  if (!table.copy) return [`SELECT 1 FROM ${allRows(table, database)} LIMIT 1`, 'SELECT 1 FROM DUAL WHERE FALSE']
  if (isKeyed(table))
    return [name, `${name} JOIN ${copy} ON ${isSame(table, name, copy)}`].map(
      (rows) => `SELECT COUNT(*) AS count FROM ${rows}`,
    )
  // As text, a FLOAT has only six digits.
  const values = table.columns.map(
    ({ name: column, type }) =>
      `IFNULL(SHA2(CAST(${quoted(column)}${type === 'float' ? ' + 0e0' : ''} AS BINARY), 224), '')`,
  )
  return [allRows(table, database), copy].map(
    (rows) => `SELECT SHA2(CONCAT_WS(',', ${values.join()}), 224) AS digest FROM ${rows} USE INDEX ()`,
  )
}

function deleteOthers(database: string, table: SeedTable): string {
  const [name, copy] = [quoted(table.name), copyOf(database, table)]
  return `DELETE ${name} FROM ${name} LEFT JOIN ${copy} ON ${isSame(table, name, copy)} WHERE ${copy}.${quoted(table.key[0] ?? '')} IS NULL`
}

function insertMissing(database: string, table: SeedTable): string {
  const [alias, copy] = [aliasOf(table), copyOf(database, table)]
  return `INSERT INTO ${quoted(table.name)} (${columnList(table)}) SELECT ${copy}.* FROM ${copy}
    LEFT JOIN ${quoted(table.name)} AS ${alias} ON ${hasSameKey(table, alias, copy)} WHERE ${alias}.${quoted(table.key[0] ?? '')} IS NULL`
}

function refill(database: string, table: SeedTable): string[] {
  const name = quoted(table.name)
  return [
    `DELETE FROM ${name}`,
    ...(table.isVersioned ? [`DELETE HISTORY FROM ${name}`] : []),
    ...(table.copy
      ? [`INSERT INTO ${name} (${columnList(table)}) SELECT ${columnList(table)} FROM ${copyOf(database, table)}`]
      : []),
  ]
}

function isSame(table: SeedTable, left: string, right: string): string {
  const value = (side: string, { name, type }: Column): string =>
    EXACT.test(type) ? `${side}.${quoted(name)}` : `CAST(${side}.${quoted(name)} AS BINARY)`
  return [
    hasSameKey(table, left, right),
    ...table.columns.map((column) => `${value(left, column)} <=> ${value(right, column)}`),
  ].join(' AND ')
}

function hasSameKey({ key }: SeedTable, left: string, right: string): string {
  return key.map((name) => `${left}.${quoted(name)} = ${right}.${quoted(name)}`).join(' AND ')
}

function isKeyed({ key, copy }: SeedTable): boolean {
  return key.length > 0 && copy !== undefined
}

function copyOf(database: string, { copy = '' }: SeedTable): string {
  return quoted(ledgerOf(database), copy)
}

function aliasOf({ copy }: SeedTable): string {
  return `${copy}_now`
}
