import { DATABASE } from '../../config/project.ts'
import type { Owner } from '../../ownership/owner.ts'
import { byServer, serverNameOf } from '../choose.ts'
import { files, NO_DATABASE } from '../files/engine.ts'
import type { CopyRequest, Location, OpenStore } from '../store.ts'
import { addGuests, createEmpty, createSeeded, type ServerGroup } from './create.ts'
import { reviewMigrations } from './migrate.ts'
import { hasDatabase, readData, recordsIn, writeData, type DataRecord } from './record.ts'
import { clearDataDir } from './seed.ts'

/** Where a stack's data is, and what is still to be done to it once its servers run. */
export interface Placement {
  stores: OpenStore[]
  /** The stack's own servers, by name. */
  servers: Record<string, NonNullable<Location['server']>>
  /** Without any, the plan needs no job. */
  work?: 'seed' | 'migrate'
  /** Whether the services must be stopped for that. */
  mustBeAlone?: boolean
}

export interface PlacingStack {
  owner: Owner
  /** For its own servers, by name. */
  ports: Record<string, number>
  /** Stops one of those, or a service, whose files are about to be replaced. */
  stopServer(name: string): Promise<void>
}

/** Finds a stack's data, or makes it from the seed as far as that can be done before the stack starts. */
export async function placeData(requests: CopyRequest[], stack: PlacingStack): Promise<Placement> {
  finishMarking(requests)
  const groups = byServer(requests)
  const found = await Promise.all(groups.map(wholeDataOf))
  const isNew = !found.some(Boolean) && !hasOnlyOthersData(requests)
  const missing = groups.filter((_, index) => !found[index])
  // A fault in the recipe is found before anything is touched.
  if (isNew) await requests[0]?.recipe()
  if (isNew && requests[0]) await clearDataDir(requests[0], (name) => stack.stopServer(name))
  for (const group of missing) {
    for (const request of group) if (dataOf(request)?.stage === 'whole') noteGone(request, isNew)
    await stack.stopServer(serverNameOf(group[0]) ?? '')
  }
  // Data that is whole is never replaced, so a store that joins it later can't have the seed, which is one state.
  if (isNew) await createSeeded(requests)
  else for (const group of missing) await createEmpty(group)
  for (const [index, group] of groups.entries()) if (found[index]) addGuests(group, found[index].details)

  const located = await Promise.all(groups.map((group) => locate(group, stack)))
  const stores = requests.flatMap((request) =>
    located.flatMap((one) => one.stores.filter((it) => it.request === request)),
  )
  const servers = Object.assign({}, ...located.map((one) => one.servers))
  if (!isNew) return { stores, servers, ...(await migrationWork(requests)) }
  return { stores, servers, work: requests.every((request) => dataOf(request)?.stage === 'whole') ? undefined : 'seed' }
}

export function noteGone({ database: { id }, progress }: CopyRequest, isSeeded: boolean): void {
  const subject = id === DATABASE ? "This stack's database" : `This stack's database ${id}`
  progress.notice(`${subject} is gone${isSeeded ? ', so it starts again from its seed' : ''}`)
}

function dataOf(request: CopyRequest): DataRecord | undefined {
  return readData(request.runtimeDir, request)
}

/** Whether the config's stores are all new to data that is whole, as after a rename. A seed would overwrite its files. */
function hasOnlyOthersData(requests: CopyRequest[]): boolean {
  const [first] = requests
  if (!first || requests.some((request) => dataOf(request)?.stage === 'whole')) return false
  const { runtimeDir } = first
  return hasDatabase(runtimeDir) || readData(runtimeDir, { database: NO_DATABASE, engine: files })?.stage === 'whole'
}

/** A kill may have come between the marking of one store as whole and the next. */
function finishMarking(requests: CopyRequest[]): void {
  if (requests.length < 2 || !requests.some((request) => dataOf(request)?.stage === 'whole')) return
  for (const request of requests) {
    const data = dataOf(request)
    if (data?.stage === 'seeded') writeData(request.runtimeDir, request, { ...data, stage: 'whole' })
  }
}

/** A record of whole data on the group's server, which may be that of a database that the config no longer has. */
async function wholeDataOf(group: ServerGroup): Promise<DataRecord | undefined> {
  const [first] = group
  const { database, engine, store, runtimeDir } = first
  const isWhole = (data: DataRecord | undefined): boolean => data?.stage === 'whole'
  const others = (): DataRecord[] => recordsIn(runtimeDir).filter(({ place }) => place === engine.placeOf(database))
  const data = group.map(dataOf).find(isWhole) ?? (serverNameOf(first) ? others().find(isWhole) : undefined)
  // A server that is one of the stack's services isn't running yet. The job looks there.
  if (!data || database.needs.length > 0) return data
  return (await (await store.keeperOf(database)).exists(first, data.details)) ? data : undefined
}

async function locate(
  group: ServerGroup,
  { owner, ports }: PlacingStack,
): Promise<Pick<Placement, 'stores' | 'servers'>> {
  const [first] = group
  const name = serverNameOf(first) ?? ''
  const keeper = await first.store.keeperOf(first.database)
  const { address, server } = await keeper.locate(first, dataOf(first)?.details ?? {}, {
    owner,
    port: ports[name] ?? 0,
  })
  const stores = group.map((request) => {
    const guest = dataOf(request)?.guest
    return { request, address: (guest && request.store.guests?.addressOf({ name: guest, first: address })) || address }
  })
  return { stores, servers: server ? { [name]: server } : {} }
}

async function migrationWork(requests: CopyRequest[]): Promise<Pick<Placement, 'work' | 'mustBeAlone'>> {
  const found: Pick<Placement, 'work' | 'mustBeAlone'> = {}
  for (const request of requests) {
    const data = dataOf(request)
    const review = data?.stage === 'whole' ? await reviewMigrations(request, data) : undefined
    if (!review || review.isDue || data?.hasOldPassword || request.database.needs.length > 0) found.work = 'migrate'
    found.mustBeAlone ||= request.store.migratesAlone && review?.pending.some(({ kind }) => kind === 'sql')
  }
  return found
}
