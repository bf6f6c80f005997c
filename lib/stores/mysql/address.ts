import type { EnvTemplate } from '../../config/project.ts'
import type { Address } from '../store.ts'

/** `DATABASE_URL` and its kin. MySQL's own clients read `TCP_PORT` and `PWD`, and apps the longer names. */
export function variablesOf({ url }: Address): EnvTemplate {
  const { hostname, port, username, password, searchParams } = new URL(url)
  return {
    DATABASE_URL: url,
    MYSQL_HOST: decodeURIComponent(hostname).replace(/^\[|\]$/g, ''),
    MYSQL_UNIX_PORT: searchParams.get('socket') ?? searchParams.get('socketPath'),
    MYSQL_TCP_PORT: port || '3306',
    MYSQL_PORT: port || '3306',
    MYSQL_USER: decodeURIComponent(username),
    MYSQL_PWD: decodeURIComponent(password),
    MYSQL_PASSWORD: decodeURIComponent(password),
    MYSQL_DATABASE: databaseIn(url),
  }
}

export function databaseIn(url: string): string {
  return decodeURIComponent(new URL(url).pathname.slice(1))
}

/** Another database on the same server. With no name, the server itself. */
export function addressOn(server: string, database: string = ''): Address {
  const url = new URL(server)
  url.pathname = `/${encodeURIComponent(database)}`
  return { url: url.href }
}

/** The server for messages, without its credentials. */
export function serverName(url: string): string {
  const { MYSQL_UNIX_PORT, MYSQL_HOST, MYSQL_PORT } = variablesOf({ url })
  return MYSQL_UNIX_PORT ?? `${MYSQL_HOST}:${MYSQL_PORT}`
}
