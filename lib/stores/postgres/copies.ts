import { expecting } from '../../errors/expected.ts'
import { forgetResource } from '../../ownership/resources.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest, Guest } from '../store.ts'
import { addressOn, type PostgresAddress } from './address.ts'
import { administer, lockName } from './connect.ts'
import { requireVersion, serverUrl } from './existing.ts'
import { drop, dropFromServer, dropFromThrowaway, recordHolding, type Holding } from './resource.ts'
import { createSchema, extensionSchemas, schemaAddress } from './schemas.ts'
import { withBlankCluster } from './snapshot.ts'
import { clone, createEmpty, seal, trackedTemplate, type Template } from './templates.ts'
import { throwawayTemplate } from './throwaway.ts'

/** A copy's address, with what to drop from the server and the name of its record if it has one. */
export interface ServerCopy extends PostgresAddress {
  holding?: Holding
  record?: string
  /** What it was cloned from. */
  template?: Template
  /** Whether that has yet to be done. */
  isPending?: boolean
}

/** The codes with which a server fails to drop something. */
const OUT_OF_REACH = ['unreachable', 'sign-in-refused', 'database-refused']

export async function copy(request: CopyRequest, snapshot: Snapshot<object>, guest?: Guest): Promise<ServerCopy> {
  if (request.database.url) return cloneOnExisting(request, snapshot)
  const template = await throwawayTemplate(request, snapshot, guest?.name)
  // The cluster has its own copy of the snapshot, so nobody need wait for the clone.
  return { ...(await addressOf(holdingOf(request, template.server))), template, isPending: true }
}

export async function emptyCopy(request: CopyRequest): Promise<ServerCopy> {
  const { database, source, owner } = request
  const server = database.url
    ? ((source as ServerCopy | undefined)?.holding?.server ?? serverUrl(request))
    : (await withBlankCluster(request, (snapshot) => throwawayTemplate(request, snapshot))).server
  const isExisting = database.url && database.needs.length === 0
  if (isExisting) await requireVersion(request, server)
  // It is recorded first, so that a sweep finds it whatever happens.
  const record = isExisting ? recordHolding(owner.dir, owner.lifetime, holdingOf(request, server)) : undefined
  await makeEmpty(request, server)
  return { ...(await addressOf(holdingOf(request, server))), record }
}

export async function complete(request: CopyRequest, address: ServerCopy): Promise<ServerCopy> {
  if (address.template) return address.isPending ? cloneFrom(request, address.template) : address
  if (request.resettable) await (await import('./reset/ledger.ts')).track(address)
  return address
}

/** A copy that is out of reach goes with its server, or later by its record. */
export async function dropCopy({ holding, record }: ServerCopy, ownerDir: string): Promise<void> {
  if (!holding) return
  const dropping = record ? dropFromServer(holding) : dropFromThrowaway(holding)
  await dropping.then(() => record && forgetResource(ownerDir, record), expecting(OUT_OF_REACH))
}

/** A clone of the seed's template on somebody else's server. */
export async function cloneOnExisting(request: CopyRequest, { details }: Snapshot<object>): Promise<ServerCopy> {
  const server = serverUrl(request)
  const record = recordHolding(request.owner.dir, request.owner.lifetime, holdingOf(request, server))
  return { ...(await cloneFrom(request, { ...(details as Pick<Template, 'name'>), server })), record }
}

/** Replaces the request's database or schema, which a killed start may have left, with an empty one. */
export function makeEmpty(request: CopyRequest, server: string): Promise<void> {
  const holding = holdingOf(request, server)
  return administer(server, async (client) => {
    await drop(client, holding)
    await (holding.type === 'SCHEMA' ? createSchema : createEmpty)(
      client,
      holding.name,
      request.owner.dir,
      request.database,
    )
  })
}

export function holdingOf({ database, name }: CopyRequest, server: string): Holding {
  return { server, name, type: database.isolation === 'schema' ? 'SCHEMA' : 'DATABASE' }
}

/** `shared` are the further schemas for a schema's search path. By default, the server is asked for them. */
export async function addressOf(holding: Holding, shared?: string[]): Promise<ServerCopy> {
  const { server, type, name } = holding
  if (type === 'DATABASE') return { ...addressOn(server, name), holding }
  return { ...schemaAddress(server, name, shared ?? (await administer(server, extensionSchemas))), holding }
}

/** The request's `source` serves as the template, unless it is a schema. */
export async function cloneOnService(request: CopyRequest): Promise<ServerCopy | undefined> {
  const source = (request.source as ServerCopy | undefined)?.holding
  if (source?.type !== 'DATABASE') return undefined
  await administer(source.server, (client) => lockName(client, source.name).then(() => seal(client, source.name)))
  return cloneFrom(request, source)
}

async function cloneFrom(request: CopyRequest, template: Template): Promise<ServerCopy> {
  const holding = holdingOf(request, template.server)
  const from = request.resettable ? await trackedTemplate(template, request.owner.dir) : template
  await administer(template.server, async (client) => {
    await drop(client, holding)
    await clone(client, from, holding.name, request.owner.dir)
  })
  return { ...(await addressOf(holding)), template: from }
}
