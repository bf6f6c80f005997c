import { readFileSync } from 'node:fs'
import { MISSING, unless } from '../errors/expected.ts'

/** On Linux, the ports of the clients that have hung up on a local server. */
export function closedPorts(serverUrl: string): number[] {
  const { hostname, port } = new URL(serverUrl)
  if (!['127.0.0.1', 'localhost', '[::1]'].includes(hostname)) return []
  const sockets = ['tcp', 'tcp6']
    .map((table) => unless(MISSING, () => readFileSync(`/proc/net/${table}`, 'utf8')))
    .join('')
  // The local port, the remote port, and the state CLOSE_WAIT.
  return [...sockets.matchAll(/:(\w{4}) \w+:(\w{4}) 08 /g)].flatMap(([, local = '', remote = '']) =>
    parseInt(local, 16) === Number(port) ? parseInt(remote, 16) : [],
  )
}
