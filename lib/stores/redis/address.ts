import type { Address } from '../store.ts'

/** The parameter of a configured url with the numbered databases that harness may claim. */
export const RANGE = 'databases'

export interface RedisAddress extends Address {
  /** Whether all of the server's numbered databases are this store's, or its guests'. */
  hasServer?: boolean
}

/** `redis-cli -u` would take a password without a user for that of a user with an empty name. */
export function privateAddress(port: number, password: string): RedisAddress {
  return { url: `redis://default:${password}@127.0.0.1:${port}/0`, hasServer: true }
}

export function numberIn(url: string): number {
  return Number(new URL(url).pathname.slice(1))
}

/** Another numbered database on the same server. */
export function urlOn(server: string, number: number | string): string {
  const url = Object.assign(new URL(server), { pathname: `/${number}` })
  url.searchParams.delete(RANGE)
  return url.href
}

/** The server for messages, without its credentials. */
export function serverName(url: string): string {
  return new URL(url).host
}
