import { once } from 'node:events'
import { connect, createServer, type Server } from 'node:net'
import { codeOf } from '../errors/error.ts'
import { expecting } from '../errors/expected.ts'

export type Loopback = '127.0.0.1' | '::1'
export type Reception = 'taken' | 'waiting' | 'refused'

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
 * What becomes of a connection. The kernel queues it for any listener, so only `taken` shows that a program is at work
 * behind the port. Some that are leave a silent client `waiting`.
 */
export function tryConnection(host: Loopback, port: number): Promise<Reception> {
  return new Promise((resolve) => {
    const settle = (answer: Reception | Promise<Reception>): void => {
      socket.destroy()
      resolve(answer)
    }
    const socket = connect({ host, port, timeout: TAKING }, () => socket.end())
    for (const event of ['data', 'end']) socket.on(event, () => settle('taken'))
    socket.on('timeout', () => settle('waiting'))
    // A closing listener resets what it has queued, and some servers reset every silent client.
    const afterReset = async (): Promise<Reception> => ((await accepts(host, port)) ? 'taken' : 'refused')
    socket.on('error', (error) => settle(codeOf(error) === 'ECONNREFUSED' ? 'refused' : afterReset()))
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
