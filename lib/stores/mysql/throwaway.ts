import { join } from 'node:path'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { serverOnHost } from '../throwaway.ts'
import { addressOn } from './address.ts'
import { cloneDatabase } from './clone.ts'
import { administer, queries, quoted } from './connect.ts'
import { COPYING, createAll, definitionsOf, dropAll } from './definitions.ts'
import { dropDatabase } from './drop.ts'
import { startThrowaway } from './server.ts'
import { copyServer, withBlankServer, type Details } from './snapshot.ts'

/** The host's server for a snapshot, and the template there of its first database or of a guest. */
export async function throwawayTemplate(
  request: CopyRequest,
  snapshot: Snapshot<object>,
  guest?: string,
): Promise<{ server: string; template: string }> {
  const { database } = snapshot.details as Details
  const server = await throwawayFor(request, snapshot, [database, ...snapshot.guests])
  return { server, template: templateName(guest ? snapshot.guests.indexOf(guest) + 1 : 0) }
}

/** The host's server with no databases. */
export function blankThrowaway(request: CopyRequest): Promise<string> {
  return withBlankServer(request, (snapshot) => throwawayFor(request, snapshot, []))
}

function throwawayFor(request: CopyRequest, snapshot: Snapshot<object>, databases: string[]): Promise<string> {
  const host = request.host()
  return serverOnHost(request, snapshot, 'MySQL', async (name) => {
    const server = await startThrowaway(host, name, copyServer(request, snapshot, join(host.dir, name)), 'kill')
    // Under its own name, a template would take the writes of any test that names the database instead of its copy.
    for (const [index, database] of databases.entries()) await rename(server, database, templateName(index))
    return server
  })
}

/** Only tables can be moved to another database. All else is made anew. */
async function rename(server: string, from: string, to: string): Promise<void> {
  await administer(addressOn(server, from).url, async (client) => {
    await client.query(COPYING)
    const all = await definitionsOf(client)
    // A column's default would go on naming the sequence's old database.
    if (all.some(({ kind }) => kind === 'SEQUENCE')) return cloneDatabase(server, from, to)
    const others = all.filter(({ kind }) => kind !== 'TABLE')
    const moves = all.flatMap(({ kind, name }) =>
      kind === 'TABLE' ? `${quoted(from, name)} TO ${quoted(to, name)}` : [],
    )
    await dropAll(client, others)
    await queries(client, [`CREATE DATABASE ${quoted(to)}`, `USE ${quoted(to)}`])
    if (moves.length > 0) await client.query(`RENAME TABLE ${moves.join()}`)
    await createAll(client, others, all)
  })
  await dropDatabase(addressOn(server, from))
}

function templateName(index: number): string {
  return index === 0 ? 'harness_seed' : `harness_seed_${index}`
}
