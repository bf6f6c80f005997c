import type { EnvTemplate } from '../../config/project.ts'

/** Where one database is. It is plain data, so that it can be recorded and handed to another process. */
export type Address = SqliteAddress | PostgresAddress

export interface SqliteAddress {
  engine: 'sqlite'
  file: string
}

export interface PostgresAddress {
  engine: 'postgres'
  /** With `schema`, its options pin the search path. */
  url: string
  schema?: string
}

/** The variables that lead a program to a database. */
export const DATABASE_VARIABLES: Record<Address['engine'], string[]> = {
  sqlite: ['DATABASE_URL', 'DATABASE_PATH'],
  postgres: [
    'DATABASE_URL',
    'DATABASE_SCHEMA',
    'PGHOST',
    'PGHOSTADDR',
    'PGPORT',
    'PGUSER',
    'PGPASSWORD',
    'PGDATABASE',
    'PGSERVICE',
  ],
}

export function urlOf(address: Address): string {
  return address.engine === 'sqlite' ? `file:${address.file}` : address.url
}

/** `DATABASE_URL` and its kin. Those that would send libpq somewhere else are unset. */
export function variablesOf(address: Address): EnvTemplate {
  if (address.engine === 'sqlite') return { DATABASE_URL: urlOf(address), DATABASE_PATH: address.file }
  const { hostname, port, username, password, searchParams } = new URL(address.url)
  return {
    DATABASE_URL: address.url,
    DATABASE_SCHEMA: address.schema ?? null,
    PGHOST: searchParams.get('host') ?? decodeURIComponent(hostname).replace(/^\[|\]$/g, ''),
    PGPORT: port || '5432',
    PGUSER: decodeURIComponent(username),
    PGPASSWORD: decodeURIComponent(password) || null,
    PGDATABASE: databaseIn(address.url),
    PGOPTIONS: searchParams.get('options'),
    PGSSLMODE: searchParams.get('sslmode'),
    PGHOSTADDR: null,
    PGSERVICE: null,
  }
}

export function databaseIn(url: string): string {
  return decodeURIComponent(new URL(url).pathname.slice(1))
}

/** Another database on the same server. */
export function addressOn(server: string, database: string): PostgresAddress {
  const url = new URL(server)
  url.pathname = `/${encodeURIComponent(database)}`
  return { engine: 'postgres', url: url.href }
}

/** The server for messages, without its credentials. */
export function serverName(url: string): string {
  const { PGHOST, PGPORT } = variablesOf({ engine: 'postgres', url })
  return `${PGHOST}:${PGPORT}`
}
