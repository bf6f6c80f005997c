import { escapeIdentifier, escapeLiteral, type Client } from 'pg'
import { expecting } from '../../errors/expected.ts'
import { thisProcess } from '../../ownership/holder.ts'
import { recordResource, type Lifetime, type Resource } from '../../ownership/resources.ts'
import { until } from '../../process/until.ts'
import { digest } from '../../worktree/identity.ts'
import { derivedNames, isTemporary } from '../existing.ts'
import { serverName } from './address.ts'
import { administer, lockName } from './connect.ts'
import { dropUnusedExtensions, SOMEBODY_ELSES } from './extensions.ts'

/** A database or schema of harness's on a server. Its name holds a digest or a nonce that is its owner's alone. */
export interface Holding {
  server: string
  type: 'DATABASE' | 'SCHEMA'
  name: string
}

export interface ServerResource extends Resource, Holding {
  kind: 'postgres-holding'
  /** Whether it is a run's or a temporary stack's, and not a worktree's kept data. */
  temporary?: boolean
}

const MARK = 'Made by harness'

/** Short, since every `up` and `test` sweeps. */
const TIMEOUT = 2

/** Returns the record's name. */
export function recordHolding(dir: string, lifetime: Lifetime, holding: Holding): string {
  const label = `${holding.type.toLowerCase()} ${holding.name} on ${serverName(holding.server)}`
  const name = `${holding.name}-${digest(label, 6)}`
  const temporary = isTemporary(dir)
  recordResource<ServerResource>(dir, name, { kind: 'postgres-holding', label, lifetime, temporary, ...holding })
  return name
}

/** Says whose it is to anyone who lists the server's databases. `owner` is its folder. */
export async function mark(client: Client, { type, name }: Omit<Holding, 'server'>, owner: string): Promise<void> {
  const comment = `${MARK} for ${owner} on ${thisProcess().host}`
  await client.query(`COMMENT ON ${type} ${escapeIdentifier(name)} IS ${escapeLiteral(comment)}`)
}

/** Drops it, and what programs derived from it. Without its record, it is taken for a test's copy. */
export function dropFromServer(holding: Holding | ServerResource): Promise<void> {
  const isKept = 'kind' in holding && !holding.temporary
  const work = async (client: Client): Promise<void> => {
    await drop(client, holding)
    await waitForCreations(client, holding.name)
    await dropDerived(client, derivedNames(holding.name, !isKept))
    if (holding.type === 'SCHEMA') await dropUnusedExtensions(client)
  }
  return administer(holding.server, work, TIMEOUT)
}

/** On a server that ends with the run, whatever was derived from it goes then. */
export function dropFromThrowaway(holding: Holding): Promise<void> {
  return administer(holding.server, (client) => drop(client, holding), TIMEOUT)
}

/** The server finishes a CREATE DATABASE even if the runner that sent it has been killed. */
async function waitForCreations(client: Client, name: string): Promise<void> {
  const creating = `SELECT FROM pg_stat_activity WHERE state = 'active' AND query ~* ('^\\s*create\\s+database\\s+\\S*' || $1)`
  await until(async () => (await client.query(creating, [name])).rowCount === 0, { timeout: 10 })
}

/** Drops this role's databases, schemas and roles whose names match `pattern`, which holds a name of harness's. */
async function dropDerived(client: Client, pattern: string): Promise<void> {
  const { rows } = await client.query<{ type: Holding['type'] | 'ROLE'; name: string; template: boolean }>(
    `SELECT * FROM (
      SELECT 'DATABASE' AS type, datname AS name, datistemplate AS template FROM pg_database WHERE pg_has_role(datdba, 'USAGE')
      UNION ALL SELECT 'SCHEMA', nspname, false FROM pg_namespace WHERE pg_has_role(nspowner, 'USAGE')
      UNION ALL SELECT 'ROLE', rolname, false FROM pg_roles) everything
    WHERE name ~ $1 ORDER BY type = 'ROLE'`,
    [pattern],
  )
  for (const { type, name, template } of rows) {
    if (template) await client.query(`ALTER DATABASE ${escapeIdentifier(name)} IS_TEMPLATE false`)
    if (type !== 'ROLE') await drop(client, { type, name })
    else await client.query(`DROP ROLE IF EXISTS ${escapeIdentifier(name)}`).catch(expecting(SOMEBODY_ELSES))
  }
}

export async function drop(client: Client, { type, name }: Omit<Holding, 'server'>): Promise<void> {
  // The server may still be creating it for a client that was killed.
  await lockName(client, name)
  if (type === 'DATABASE') {
    const statement = `DROP DATABASE IF EXISTS ${escapeIdentifier(name)}`
    // Only a superuser may force autovacuum out. A plain drop asks it to leave, and waits a while for other sessions.
    if (!(await client.query(`${statement} WITH (FORCE)`).catch(expecting(['42501'])))) await client.query(statement)
    return
  }
  const both = [name, ledgerOf(name)].map(escapeIdentifier).join(', ')
  await client.query(`SET lock_timeout = '5s'; DROP SCHEMA IF EXISTS ${both} CASCADE`)
}

export async function exists(client: Client, { type, name }: Omit<Holding, 'server'>): Promise<boolean> {
  const catalog = type === 'DATABASE' ? 'pg_database WHERE datname' : 'pg_namespace WHERE nspname'
  return (await client.query(`SELECT FROM ${catalog} = $1`, [name])).rowCount === 1
}

/** The schema of a reset's bookkeeping, for a schema or for a whole database. */
export function ledgerOf(schema?: string): string {
  return `${schema ?? 'harness'}_reset`
}
