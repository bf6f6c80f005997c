import { once } from 'node:events'
import { createServer } from 'node:http'
import { onTestFinished } from 'vitest'
import { listen } from '../../lib/ports/probe.ts'

/** A service that answers every request with its folder, pid and variables. */
export const SERVER = `
require('node:http')
  .createServer((_, response) => response.end(JSON.stringify({ cwd: process.cwd(), pid: process.pid, env: process.env })))
  .listen(process.env.LISTEN_PORT ?? process.env.PORT, process.env.LISTEN_HOST ?? process.env.HOST, () => console.log('listening'))
`

// Tests that run at once use the same names, so each worker shifts its range to keep them off each other's blocks.
const ports = { start: 20_000 + 370 * (await claimShift()) }

/** Two runs of Vitest number their workers alike, so a worker takes its number by holding a port for as long as it lives. */
async function claimShift(shift = 1) {
  const server = await listen(10_010 + shift)
  return server?.unref() ? shift : claimShift(shift + 1)
}

/** The files of a project whose config is `config`, with that service in server.js. */
export function project(config = {}) {
  return { 'server.js': SERVER, 'harness.config.yaml': { ports, services: { api: 'node server.js' }, ...config } }
}

export async function ask(url) {
  const response = await fetch(url, { headers: { connection: 'close' } })
  return response.json()
}

/** Another program's server, which answers 200 and counts its requests. */
export async function stranger(port, host = '127.0.0.1') {
  const seen = { requests: 0, port }
  const server = createServer((_, response) => response.end(JSON.stringify({ stranger: ++seen.requests })))
  await once(server.listen(port, host), 'listening')
  onTestFinished(() => void server.close())
  return Object.assign(seen, { port: server.address().port })
}
