import type { EnvTemplate } from '../../config/project.ts'
import type { Address } from '../store.ts'

export interface PostgresAddress extends Address {
  /** With it, the URL's options pin the search path. */
  schema?: string
}

/** `DATABASE_URL` and its kin. Those that would send libpq somewhere else are unset. */
export function variablesOf(address: PostgresAddress): EnvTemplate {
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
  return { url: url.href }
}

/** The server for messages, without its credentials. */
export function serverName(url: string): string {
  const { PGHOST, PGPORT } = variablesOf({ url })
  return `${PGHOST}:${PGPORT}`
}
