import { movedError } from '../existing.ts'
import type { Address, CopyRequest, Keeper } from '../store.ts'
import { addressOn, serverName } from './address.ts'
import { cloneInto, makeEmpty } from './copies.ts'
import { databaseExists } from './databases.ts'
import { existingServer, requireVersion, type Template } from './existing.ts'
import { recordDatabase } from './resource.ts'

interface Details {
  name: string
  /** The server that holds it, unless that is one of the stack's services. */
  server?: string
}

/** A stack's database on the server that `database.url` names. */
export const keeper: Keeper<Address, Details> = {
  async create(request, snapshot) {
    const { name } = request
    const address = recorded(request, name)
    if (isService(request)) return { details: { name }, stage: 'empty' }
    if (snapshot) await cloneInto(address, (snapshot.details as Template).template)
    return { details: { name, server: serverName(address.url) }, stage: snapshot ? 'seeded' : 'empty' }
  },

  async finish(request, address) {
    await requireVersion(request, existingServer(request))
    await makeEmpty(request, address)
  },

  async exists(request, { name, server: earlier }) {
    const server = existingServer(request)
    if (await databaseExists(addressOn(server, name))) return true
    if (!earlier || (earlier === serverName(server) && !isService(request))) return false
    throw movedError(request, earlier)
  },

  // The password may have changed since it was last recorded.
  locate: async (request, { name }) => ({ address: recorded(request, name) }),

  async copyOnServer(request, details) {
    await cloneInto(recorded(request, request.name), details.name)
    return { ...details, name: request.name }
  },
}

/** What is on a server of the stack's own goes with that server's data, so it needs no record. */
function recorded(request: CopyRequest, name: string): Address {
  const address = addressOn(existingServer(request), name)
  if (!isService(request)) recordDatabase(request.owner, address)
  return address
}

function isService({ database }: CopyRequest): boolean {
  return database.needs.length > 0
}
