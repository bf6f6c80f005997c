import { byServer } from '../choose.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import { copyFiles, guestNamesIn, withSeed } from '../snapshots/whole-seed.ts'
import type { CopyRequest } from '../store.ts'
import { entryOf } from './history.ts'
import { migrationsKey } from './migrate.ts'
import { readData, recordFilesIn, recordPath, rewriteData, writeData, type DataRecord } from './record.ts'
import { recordSeed } from './seed.ts'
import { toolFilesOf } from './tool-files.ts'

/** The stores on one server. */
export type ServerGroup = [CopyRequest, ...CopyRequest[]]

/** Replaces all of a stack's data with the seed's snapshot. If it has none, the stores are left empty for the steps. */
export async function createSeeded(requests: CopyRequest[]): Promise<void> {
  // No record of an earlier attempt may be taken for part of this one, even if its database has left the config.
  for (const [file, { stage }] of requests[0] ? recordFilesIn(requests[0].runtimeDir) : [])
    if (stage === 'seeded') rewriteData(file, { stage: 'empty' })
  for (const request of requests) writeData(request.runtimeDir, request, blankRecord(request))
  const isCopied = await withSeed(requests, async (parts) => {
    for (const { requests: group, snapshot } of parts) await create(group, snapshot)
    copyFiles(parts)
    return true
  })
  for (const group of isCopied ? [] : byServer(requests)) await create(group)
  if (requests.every((request) => readData(request.runtimeDir, request)?.stage === 'seeded')) markWhole(requests)
}

/** Makes stores that join data that is whole. */
export async function createEmpty(group: ServerGroup): Promise<void> {
  for (const request of group) writeData(request.runtimeDir, request, blankRecord(request))
  await create(group)
  for (const { runtimeDir, database } of group) rewriteData(recordPath(runtimeDir, database), { isJoining: true })
}

/** Gives the databases that are new to a server a place on it. The job then makes them. */
export function addGuests(group: ServerGroup, details: object): void {
  for (const request of group) {
    const { runtimeDir, store, database } = request
    if (readData(runtimeDir, request)?.stage === 'whole') continue
    const blank = { ...blankRecord(request), details, isJoining: true }
    const others = recordFilesIn(runtimeDir).filter(([file]) => file !== recordPath(runtimeDir, database))
    const taken = others.flatMap(([, { place, guest }]) => (place === blank.place && guest) || [])
    writeData(runtimeDir, request, { ...blank, guest: store.guests?.nameOf(request, taken) })
  }
}

/** For stores that have all had the seed. From here on nothing replaces them but a reset. */
export function markWhole(requests: CopyRequest[]): void {
  for (const stage of ['seeded', 'whole'] as const) {
    for (const request of requests) {
      const { runtimeDir, seed } = request
      const data = readData(runtimeDir, request)
      if (stage === 'whole') recordSeed(runtimeDir, seed)
      if (data && data.stage !== stage) writeData(runtimeDir, request, { ...data, stage })
    }
  }
}

/** The history of data that has just had all of the request's steps. */
export async function seededRecord(request: CopyRequest): Promise<Partial<DataRecord>> {
  const migrations = (await request.recipe()).migrations.filter(({ database }) => database === request.database.id)
  const applied = migrations.map((step) => entryOf(request, step))
  const toolFiles = toolFilesOf(request.project.worktree.root, migrations)
  return { applied, toolFiles, parts: [], compared: migrationsKey(request, migrations), differences: undefined }
}

async function create(group: ServerGroup, snapshot?: Snapshot<object>): Promise<void> {
  const [first] = group
  const made = await (await first.store.keeperOf(first.database)).create(first, snapshot)
  const guests = guestNamesIn(group)
  for (const [index, request] of group.entries()) {
    const history = snapshot && (await seededRecord(request))
    writeData(request.runtimeDir, request, { ...blankRecord(request), ...made, ...history, guest: guests[index - 1] })
  }
}

function blankRecord({ engine, database }: CopyRequest): DataRecord {
  return { place: engine.placeOf(database), locale: database.locale, stage: 'empty', details: {}, applied: [] }
}
