import type { Address } from '../store.ts'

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
  return Object.assign(new URL(server), { pathname: `/${number}` }).href
}

/** The server for messages, without its credentials. */
export function serverName(url: string): string {
  return new URL(url).host
}
