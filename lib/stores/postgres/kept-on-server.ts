import type { Database } from '../../config/project.ts'
import { movedError } from '../existing.ts'
import type { CopyRequest, Keeper } from '../store.ts'
import { databaseIn, serverName, type PostgresAddress } from './address.ts'
import { administer } from './connect.ts'
import { addressOf, cloneOnExisting, holdingOf, makeEmpty } from './copies.ts'
import { requireVersion, serverUrl } from './existing.ts'
import { exists, recordHolding } from './resource.ts'
import { clone } from './templates.ts'

interface Details {
  /** Of the database or schema. */
  name: string
  /** The server that holds it, unless that is one of the stack's services. */
  server?: string
}

/** A stack's database or schema on the server that `database.url` names. */
const keeper: Keeper<PostgresAddress, Details> = {
  async create(request, snapshot) {
    const server = serverUrl(request)
    if (isService(request)) return { details: { name: request.name }, stage: 'empty' }
    if (snapshot) await cloneOnExisting(request, snapshot)
    return { details: { name: request.name, server: placeOf(server) }, stage: snapshot ? 'seeded' : 'empty' }
  },

  async finish(request, _address, { name }) {
    const server = serverUrl(request)
    await requireVersion(request, server)
    await makeEmpty({ ...request, name }, server)
  },

  async exists(request, { name, server: earlier }) {
    const server = serverUrl(request)
    if (await administer(server, (client) => exists(client, holdingOf({ ...request, name }, server)))) return true
    if (!earlier || (earlier === placeOf(server) && !isService(request))) return false
    throw movedError(request, earlier)
  },

  async locate(request, { name }) {
    const holding = holdingOf({ ...request, name }, serverUrl(request))
    // A service's server can't be asked yet where its extensions are, and has nobody else's tables to keep clear of.
    if (isService(request)) return { address: await addressOf(holding, ['public', 'extensions']) }
    // The password may have changed since it was last recorded.
    recordHolding(request.owner.dir, request.owner.lifetime, holding)
    return { address: await addressOf(holding) }
  },

  async copyOnServer(request, details) {
    const server = serverUrl(request)
    recordHolding(request.owner.dir, request.owner.lifetime, holdingOf(request, server))
    await administer(server, (client) => clone(client, { server, name: details.name }, request.name, request.owner.dir))
    return { ...details, name: request.name }
  },
}

/** Postgres can't clone a schema. */
export function keeperOf({ isolation }: Database): Keeper<PostgresAddress, Details> {
  return isolation === 'schema' ? { ...keeper, copyOnServer: undefined } : keeper
}

/** What is on a server of the stack's own goes with that server's data, so it needs no record. */
function isService({ database }: CopyRequest): boolean {
  return database.needs.length > 0
}

function placeOf(server: string): string {
  return `${serverName(server)}/${databaseIn(server)}`
}
