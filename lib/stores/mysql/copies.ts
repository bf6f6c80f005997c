import { expecting } from '../../errors/expected.ts'
import { forgetResource } from '../../ownership/resources.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { Address, CopyRequest, Guest } from '../store.ts'
import { addressOn, databaseIn } from './address.ts'
import { cloneDatabase } from './clone.ts'
import { createDatabase } from './databases.ts'
import { dropDatabase, dropFromServer } from './drop.ts'
import { existingServer, requireVersion, type Template } from './existing.ts'
import { recordDatabase } from './resource.ts'
import { blankThrowaway, throwawayTemplate } from './throwaway.ts'

export interface ServerCopy extends Address {
  /** The database on its server that it has yet to be cloned from. */
  template?: string
  /** The name of its record, on an existing server. */
  record?: string
  isTracked?: boolean
}

/** The codes with which a server fails to drop something. */
const OUT_OF_REACH = ['unreachable', 'sign-in-refused', 'database-refused']

export async function copy(request: CopyRequest, snapshot: Snapshot<object>, guest?: Guest): Promise<ServerCopy> {
  if (request.database.url) return cloneInto(onExisting(request), (snapshot.details as Template).template)
  // The server has its own copy of the snapshot, so nobody need wait for the clone.
  const { server, template } = await throwawayTemplate(request, snapshot, guest?.name)
  return { ...addressOn(server, request.name), template }
}

export async function emptyCopy(request: CopyRequest): Promise<ServerCopy> {
  const { database, source, name } = request
  if (!database.url) return makeEmpty(request, addressOn(await blankThrowaway(request), name))
  if (database.needs.length > 0) return makeEmpty(request, addressOn(source?.url ?? existingServer(request), name))
  await requireVersion(request, existingServer(request))
  return makeEmpty(request, onExisting(request))
}

export async function cloneOnService({ source, name }: CopyRequest): Promise<ServerCopy | undefined> {
  return source && cloneInto(addressOn(source.url, name), databaseIn(source.url))
}

export async function complete({ resettable }: CopyRequest, { template, ...address }: ServerCopy): Promise<ServerCopy> {
  if (template) await cloneInto(address, template)
  if (resettable) await (await import('./reset/track.ts')).track(address)
  return { ...address, isTracked: resettable }
}

/** A copy that is out of reach goes with its server, or later by its record. */
export async function dropCopy(address: ServerCopy, ownerDir: string): Promise<void> {
  const { record, isTracked } = address
  const drop = async (): Promise<void> => {
    await (record ? dropFromServer(address, true) : dropDatabase(address))
    if (isTracked) await (await import('./reset/track.ts')).untrack(address)
    if (record) forgetResource(ownerDir, record)
  }
  await drop().catch(expecting(OUT_OF_REACH))
}

/** Replaces the database at `address`, which a killed start may have left, with an empty one. */
export async function makeEmpty(request: CopyRequest, address: ServerCopy): Promise<ServerCopy> {
  await dropDatabase(address)
  await createDatabase(request, address)
  return address
}

/** The same, with a clone of another database on its server. */
export async function cloneInto(address: ServerCopy, template: string): Promise<ServerCopy> {
  await dropDatabase(address)
  await cloneDatabase(addressOn(address.url).url, template, databaseIn(address.url))
  return address
}

/** It is recorded before it is made, so that a sweep finds it whatever happens. */
function onExisting(request: CopyRequest): ServerCopy {
  const address = addressOn(existingServer(request), request.name)
  return { ...address, record: recordDatabase(request.owner, address) }
}
