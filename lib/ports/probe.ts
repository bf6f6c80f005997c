import { once } from 'node:events'
import { connect, createServer, type Server } from 'node:net'
import { codeOf } from '../errors/error.ts'
import { expecting } from '../errors/expected.ts'

export type Loopback = '127.0.0.1' | '::1'

const LOOPBACKS: readonly Loopback[] = ['127.0.0.1', '::1']
/** Milliseconds in which a server that isn't busy answers a client's hang-up. */
const TAKING = 50
const NO_IPV6 = ['EADDRNOTAVAIL', 'EAFNOSUPPORT']

/** The loopback address on which the port accepts connections, if any. */
export async function acceptingAddress(port: number): Promise<Loopback | undefined> {
  for (const host of LOOPBACKS) if (await accepts(host, port)) return host
  return undefined
}

/**
 * Whether the program behind a port takes a connection, as opposed to the kernel queueing it for a listener that then
 * closes. One that neither takes nor drops it at once is given the benefit of the doubt.
 */
export function takesConnection(host: Loopback, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (answer: boolean | Promise<boolean>): void => {
      socket.destroy()
      resolve(answer)
    }
    const socket = connect({ host, port, timeout: TAKING }, () => socket.end())
    for (const event of ['data', 'end', 'timeout']) socket.on(event, () => settle(true))
    // A closing listener resets what it has queued, and some servers reset every silent client.
    socket.on('error', (error) => settle(codeOf(error) !== 'ECONNREFUSED' && accepts(host, port)))
  })
}

/** Whether a service could take the port. Binding finds most holders; on macOS only connecting finds a wildcard. */
export async function isFree(port: number): Promise<boolean> {
  for (const host of LOOPBACKS) {
    try {
      const server = await listen(port, host)
      if (!server) return false
      server.close()
    } catch (error) {
      if (!NO_IPV6.includes(codeOf(error) ?? '')) throw error
    }
  }
  return (await acceptingAddress(port)) === undefined
}

/** Holds a port, or answers `undefined` if something else does. */
export function listen(port: number, host: Loopback = '127.0.0.1'): Promise<Server | undefined> {
  const server = createServer((socket) => socket.destroy()).listen({ port, host, exclusive: true })
  return once(server, 'listening').then(() => server, expecting(['EADDRINUSE', 'EACCES']))
}

/** `127.0.0.1:80` or `[::1]:80`. */
export function authority(address: Loopback, port: number): string {
  return address === '::1' ? `[::1]:${port}` : `${address}:${port}`
}

function accepts(host: Loopback, port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const settle = (answer: boolean) => (): void => {
      socket.destroy()
      resolve(answer)
    }
    // A listener whose backlog is full neither accepts nor refuses.
    const socket = connect({ host, port, timeout: 1000 })
    socket.on('connect', settle(true)).on('error', settle(false)).on('timeout', settle(false))
  })
}
