import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { basename, join } from 'node:path'
import send from 'send'
import { factsOf } from '../errors/error.ts'
import { expecting } from '../errors/expected.ts'
import { packageRoot } from '../installation.ts'
import { portTaken } from '../ports/holder.ts'
import { temporaryDirs, worktreeDirs } from '../ownership/folders.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { streamLogs } from './log-stream.ts'
import { cachedBriefly } from './cached-briefly.ts'
import { allRows } from './rows.ts'

const HEADERS = new Map([
  [
    'content-security-policy',
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  ],
  ['cache-control', 'no-store'],
  ['referrer-policy', 'no-referrer'],
  ['x-content-type-options', 'nosniff'],
])

/** The Host headers that are served, which stops DNS rebinding. Any port will do, since a tunnel may change it. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i

/** Serves the page for as long as this process lives, and returns its address. Port 0 is any free one. */
export async function serveDashboard(here: Worktree, port: number): Promise<string> {
  // Logs are private to this user, and every user of the machine can reach a loopback port.
  const key = randomBytes(12).toString('hex')
  const root = join(packageRoot, 'templates/dashboard')
  const rows = cachedBriefly(async () => JSON.stringify(await allRows(here)))

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    for (const [name, value] of HEADERS) response.setHeader(name, value)
    const [address = '', query] = request.url?.split('?') ?? []
    if (!LOOPBACK_HOST.test(request.headers.host ?? '') || !`${address}/`.startsWith(`/${key}/`))
      return refuse(response, 403, 'Open the address that harness dashboard printed')
    if (request.method !== 'GET') return refuse(response.setHeader('allow', 'GET'), 405, 'The dashboard is read-only')
    const path = address.slice(`/${key}`.length)
    // The page's relative links need the slash, which a copied address easily loses.
    if (path === '') return void response.writeHead(302, { location: `/${key}/` }).end()
    if (path === '/rows') return void response.setHeader('content-type', 'application/json').end(await rows())
    if (path !== '/logs') return void send(request, path, { root, cacheControl: false }).pipe(response)

    const wanted = new URLSearchParams(query)
    const dir = [...worktreeDirs(), ...temporaryDirs()].find((one) => basename(one) === wanted.get('stack'))
    const services = wanted.getAll('service')
    if (!dir || services.some((name) => !/^[\w.-]{1,63}$/.test(name)))
      return refuse(response, 404, 'There is no such log')
    return streamLogs(response, dir, services)
  }

  const server = createServer((request, response) => {
    respond(request, response).catch((error) =>
      response.headersSent ? response.destroy() : refuse(response, 500, factsOf(error).message),
    )
  })
  const listening = await once(server.listen(port, '127.0.0.1'), 'listening').catch(expecting(['EADDRINUSE']))
  if (!listening) throw await portTaken('the dashboard', port, 'To take any free port, leave out --port')
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/${key}/`
}

function refuse(response: ServerResponse, status: number, reason: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${reason}\n`)
}
