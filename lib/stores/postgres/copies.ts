import { expecting } from '../../errors/expected.ts'
import { forgetResource } from '../../ownership/resources.ts'
import { copyTree } from '../copy-tree.ts'
import { blank, withSnapshot } from '../snapshots/snapshot.ts'
import { runRecipe } from '../steps/run.ts'
import type { Copy, CopyRequest } from '../store.ts'
import { addressOn, type PostgresAddress } from './address.ts'
import { requireBinaries } from './binaries.ts'
import { administer, lockName } from './connect.ts'
import { requireVersion, serverUrl, templateBuilder } from './existing.ts'
import { drop, dropFromServer, dropFromThrowaway, recordHolding, type Holding } from './resource.ts'
import { createSchema, extensionSchemas, schemaAddress } from './schemas.ts'
import { clusterBuilder } from './snapshot.ts'
import { clone, createEmpty, seal, trackedTemplate, type Template } from './templates.ts'
import { throwawayCluster, type Source } from './throwaway.ts'

/** A copy's address, with what to drop from the server and the name of its record if it has one. */
export interface ServerCopy extends PostgresAddress {
  holding?: Holding
  record?: string
  /** What it was cloned from. */
  template?: Template
}

/** The codes with which a server fails to drop something. */
const OUT_OF_REACH = ['unreachable', 'sign-in-refused', 'database-refused']

export async function prepare(request: CopyRequest): Promise<boolean> {
  const { project, database } = request
  if (database.needs.length > 0 || database.isolation === 'schema') return false
  const builder = database.url
    ? await templateBuilder(request, serverUrl(request))
    : clusterBuilder(request, requireBinaries(project.worktree.root, database.version))
  await withSnapshot<object, void>(request, builder, () => {})
  return true
}

export async function copy(request: CopyRequest): Promise<Copy<ServerCopy>> {
  const { url, needs, isolation } = request.database
  if (needs.length > 0) return copyOnService(request)
  if (!url) {
    const source = isolation === 'database' ? await throwawayCluster(request) : undefined
    if (source) return cloneFrom(request, source)
    return runStepsIn(request, (await throwawayCluster(blank(request))).template.server)
  }
  const server = serverUrl(request)
  await requireVersion(request, server)
  // It is recorded first, so that a sweep finds it whatever happens.
  const record = recordHolding(request.owner.dir, request.owner.lifetime, holdingOf(request, server))
  const { address, expires } = (await cloneOnExisting(request, server)) ?? (await runStepsIn(request, server))
  return { address: { ...address, record }, expires }
}

/** A copy that is out of reach goes with its server, or later by its record. */
export async function dropCopy({ holding, record }: ServerCopy, ownerDir: string): Promise<void> {
  if (!holding) return
  const dropping = record ? dropFromServer(holding) : dropFromThrowaway(holding)
  await dropping.then(() => record && forgetResource(ownerDir, record), expecting(OUT_OF_REACH))
}

/** A clone of the seed's template on somebody else's server. Postgres can't clone a schema, and some seeds have none. */
export async function cloneOnExisting(request: CopyRequest, server: string): Promise<Copy<ServerCopy> | undefined> {
  if (request.database.isolation === 'schema') return undefined
  return withSnapshot(request, await templateBuilder(request, server), ({ details, dataDir, expires }) => {
    recordHolding(request.owner.dir, request.owner.lifetime, holdingOf(request, server))
    return cloneFrom(request, { template: { server, name: details.name }, dataDir, expires })
  })
}

/** Replaces the request's database or schema, which a killed start may have left, with an empty one. */
export function makeEmpty(request: CopyRequest, server: string): Promise<void> {
  const holding = holdingOf(request, server)
  return administer(server, async (client) => {
    await drop(client, holding)
    await (holding.type === 'SCHEMA' ? createSchema : createEmpty)(client, holding.name, request.owner.dir)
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

/** A server that is one of a stack's services keeps no snapshots. The request's `source` serves as the template. */
async function copyOnService(request: CopyRequest): Promise<Copy<ServerCopy>> {
  const source = (request.source as ServerCopy | undefined)?.holding
  if (source?.type !== 'DATABASE') return runStepsIn(request, source?.server ?? serverUrl(request))
  await administer(source.server, (client) => lockName(client, source.name).then(() => seal(client, source.name)))
  return cloneFrom(request, { template: source })
}

async function cloneFrom(request: CopyRequest, { template, dataDir, expires }: Source): Promise<Copy<ServerCopy>> {
  const holding = holdingOf(request, template.server)
  const from = request.resettable ? await trackedTemplate(template, request.owner.dir) : template
  await administer(template.server, async (client) => {
    await drop(client, holding)
    await clone(client, from, holding.name, request.owner.dir)
  })
  if (dataDir) copyTree(dataDir, request.dataDir)
  return { address: { ...(await addressOf(holding)), template: from }, expires }
}

async function runStepsIn(request: CopyRequest, server: string): Promise<Copy<ServerCopy>> {
  await makeEmpty(request, server)
  const address = await addressOf(holdingOf(request, server))
  await runRecipe(request, { address })
  if (request.resettable) await (await import('./reset/ledger.ts')).track(address)
  return { address }
}
