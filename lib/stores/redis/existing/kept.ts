import { movedError } from '../../existing.ts'
import { recordsIn } from '../../kept/record.ts'
import type { Address, CopyRequest, Keeper } from '../../store.ts'
import { numberIn, serverName, urlOn } from '../address.ts'
import { admit, claimEmpty, CLAIMS_NUMBER, holds, numbersOn, recordClaim } from './claims.ts'
import { clone, copy, emptyCopy, type ClaimedCopy } from './copies.ts'
import { isService, requireFit, serverUrl } from './url.ts'

interface Details {
  /** Of the claim. */
  name: string
  number: number
  /** These two are absent if the server is one of the stack's services. */
  server?: string
  password?: string
}

/** A stack's numbered database on the server that `url` names. */
export const keeper: Keeper<Address, Details> = {
  async create(request, snapshot) {
    const { name } = request
    if (isService(request)) return { details: { name, number: numberOnService(request) }, stage: 'empty' }
    const details = detailsOf(await (snapshot ? copy(request, snapshot) : emptyCopy(request)))
    return { details, stage: snapshot ? 'seeded' : 'empty' }
  },

  async finish(request, _address, { name, number }) {
    const server = serverUrl(request)
    await requireFit(request, server)
    await claimEmpty({ server, name }, number)
  },

  async exists(request, { name, number, server: earlier }) {
    const server = serverUrl(request)
    const isSameKind = isService(request) === !earlier
    if (isSameKind && (await holds({ server, name }, number, isService(request)))) return true
    if (isSameKind && (!earlier || earlier === serverName(server))) return false
    throw movedError(request, earlier ?? "one of the stack's services")
  },

  async locate(request, { name, number, password }) {
    const claim = { server: serverUrl(request), name }
    if (isService(request) || !password) return { address: { url: urlOn(claim.server, number) } }
    // The server's password may have changed since it was last recorded, and a restart has lost it the user.
    recordClaim(request.owner.dir, request.owner.lifetime, claim)
    return { address: { url: await admit(claim, { number, password }, false) } }
  },

  copyOnServer: async (request, { number }) => detailsOf(await clone(request, urlOn(serverUrl(request), number))),
}

function detailsOf({ url, claim: { name } }: ClaimedCopy): Details {
  return { name, number: numberIn(url), server: serverName(url), password: new URL(url).password }
}

/** The service isn't running yet, so this goes by the numbers of the stack's other databases. */
function numberOnService(request: CopyRequest): number {
  const taken = recordsIn(request.runtimeDir).map(({ details }) => (details as Partial<Details>).number)
  return numbersOn(serverUrl(request)).find((number) => number < CLAIMS_NUMBER && !taken.includes(number)) ?? 1
}
