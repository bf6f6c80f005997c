import { escapeIdentifier, escapeLiteral, type Client } from 'pg'
import { expecting } from '../../errors/expected.ts'
import { thisProcess } from '../../ownership/owner.ts'
import { recordResource, type Lifetime, type Resource } from '../../ownership/resources.ts'
import { digest } from '../../worktree/identity.ts'
import { serverName } from './address.ts'
import { administer, lockName } from './connect.ts'
import { dropUnusedExtensions } from './extensions.ts'

/** A database or schema of harness's on a server. Its name holds a digest or a nonce that is its owner's alone. */
export interface Holding {
  server: string
  type: 'DATABASE' | 'SCHEMA'
  name: string
}

export interface ServerResource extends Resource, Holding {
  kind: 'postgres-holding'
}

const MARK = 'Made by harness'

/** Short, since every `up` and `test` sweeps. */
const TIMEOUT = 2

/** Returns the record's name. */
export function recordHolding(dir: string, lifetime: Lifetime, holding: Holding): string {
  const label = `${holding.type.toLowerCase()} ${holding.name} on ${serverName(holding.server)}`
  const name = `${holding.name}-${digest(label, 6)}`
  recordResource<ServerResource>(dir, name, { kind: 'postgres-holding', label, lifetime, ...holding })
  return name
}

/** Says whose it is to anyone who lists the server's databases. `owner` is its folder. */
export async function mark(client: Client, { type, name }: Omit<Holding, 'server'>, owner: string): Promise<void> {
  const comment = `${MARK} for ${owner} on ${thisProcess().host}`
  await client.query(`COMMENT ON ${type} ${escapeIdentifier(name)} IS ${escapeLiteral(comment)}`)
}

export function dropFromServer(holding: Holding): Promise<void> {
  const work = async (client: Client): Promise<void> => {
    await drop(client, holding)
    if (holding.type === 'SCHEMA') await dropUnusedExtensions(client)
  }
  return administer(holding.server, work, TIMEOUT)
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
