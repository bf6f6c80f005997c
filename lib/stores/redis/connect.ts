import { connect, isIP, type Socket } from 'node:net'
import { Decoder, RESP_TYPES } from '@redis/client/dist/lib/RESP/decoder'
import { codeOf, HarnessError } from '../../errors/error.ts'
import { numberIn, serverName } from './address.ts'

// harness's own commands use only the driver's decoder. The whole driver takes longer to load than a server to start,
// and the cleanup would have to carry it.

export type Command = (string | number | Buffer)[]

/** Sends a command, without waiting for the answers to earlier ones. Bulk strings come back as buffers. */
export type Send = <T = unknown>(...command: Command) => Promise<T>

const HINTS = {
  unreachable: "Check that the server is running, and any database's url in the config",
  'sign-in-refused': "Check the user and the password in the database's url",
  'database-refused': undefined,
}

/** Runs `work` on a connection to the URL's database. `timeout` is the seconds for which the server may be silent. */
export async function administer<T>(url: string, work: (send: Send) => Promise<T>, timeout: number = 30): Promise<T> {
  const socket = await socketTo(url)
  try {
    const send = senderOn(socket.setTimeout(timeout * 1000), url)
    const { username, password } = new URL(url)
    const login = [...(username ? [username] : []), password].map(decodeURIComponent)
    await Promise.all([password && send('AUTH', ...login), send('SELECT', numberIn(url))])
    return await work(send)
  } finally {
    socket.destroy()
  }
}

async function socketTo(url: string): Promise<Socket> {
  const { protocol, hostname, port } = new URL(url)
  const to = { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port) }
  if (protocol !== 'rediss:') return connect(to).setNoDelay()
  return (await import('node:tls')).connect({ ...to, servername: isIP(to.host) ? undefined : to.host }).setNoDelay()
}

function senderOn(socket: Socket, url: string): Send {
  const waiting: { resolve: (reply: never) => void; reject: (error: Error) => void }[] = []
  const errorOf = (code: keyof typeof HINTS, cause: string): HarnessError => {
    const problem = code === 'unreachable' ? 'could not be reached' : 'refused'
    return new HarnessError({ code, message: `Redis at ${serverName(url)} ${problem}: ${cause}`, hint: HINTS[code] })
  }
  const decoder = new Decoder({
    onReply: (reply) => waiting.shift()?.resolve(reply as never),
    onErrorReply: ({ message }) => waiting.shift()?.reject(errorOf(codeOfReply(message), message)),
    onPush: () => {},
    getTypeMapping: () => ({ [RESP_TYPES.BLOB_STRING]: Buffer }),
  })
  let ending: Error | undefined
  const end = (cause: string): void => {
    ending ??= errorOf('unreachable', cause)
    for (const { reject } of waiting.splice(0)) reject(ending)
  }
  socket.on('error', (error) => end(error.message || `${codeOf(error)}`))
  socket.on('timeout', () => end('it does not answer')).on('close', () => end('it closed the connection'))
  socket.on('data', (chunk) => {
    try {
      decoder.write(chunk)
    } catch {
      end('what answers there is not Redis')
    }
  })
  return (...command) =>
    new Promise((resolve, reject) => {
      if (ending) return reject(ending)
      waiting.push({ resolve, reject })
      // The commands of one turn go out together.
      socket.cork()
      process.nextTick(() => socket.uncork())
      for (const piece of encode(command)) socket.write(piece)
    })
}

/** A command as the server reads it, from a client or from its log of writes. */
export function encode(command: Command): (string | Buffer)[] {
  const values = command.map((part) => (typeof part === 'number' ? `${part}` : part))
  return [`*${values.length}\r\n`, ...values.flatMap((value) => [`$${Buffer.byteLength(value)}\r\n`, value, '\r\n'])]
}

function codeOfReply(message: string): keyof typeof HINTS {
  if (message.startsWith('LOADING')) return 'unreachable'
  return /^(WRONGPASS|NOAUTH)/.test(message) ? 'sign-in-refused' : 'database-refused'
}
