import type { Owner } from '../../ownership/owner.ts'
import type { NamedStore } from '../choose.ts'
import type { CopyRequest, Keeper, Location } from '../store.ts'
import { entryOf } from './history.ts'
import { migrationsKey, reviewMigrations } from './migrate.ts'
import { readData, writeData, type DataRecord } from './record.ts'
import { recordSeed } from './seed.ts'
import { toolFilesOf } from './tool-files.ts'

/** Where a stack's data is, and what is still to be done to it once its server runs. */
export interface Placement extends Location {
  /** Without any, the plan needs no job. */
  work?: 'seed' | 'migrate'
  /** Whether the services must be stopped for that. */
  mustBeAlone?: boolean
}

export interface PlacingStack {
  owner: Owner
  /** For its own server, if it has one. */
  port: number
  /** Stops that server, whose files are about to be replaced. */
  stopServer(): Promise<void>
}

export const DATA_GONE = "This stack's database is gone, so it starts again from its seed"

/** Finds a stack's data, or makes it from the seed as far as that can be done before the stack starts. */
export async function placeData(request: CopyRequest, named: NamedStore, stack: PlacingStack): Promise<Placement> {
  const keeper = await request.store.keeperOf(request.database)
  const earlier = readData(request.runtimeDir, named)
  // A server that is one of the stack's services isn't running yet. The job looks there.
  const isOnService = request.database.needs.length > 0
  if (earlier?.stage === 'whole' && (isOnService || (await keeper.exists(request, earlier.details)))) {
    const { pending, isDue } = await reviewMigrations(request, earlier)
    return {
      ...(await keeper.locate(request, earlier.details, stack)),
      work: isDue || isOnService ? 'migrate' : undefined,
      mustBeAlone: request.store.migratesAlone && pending.some(({ kind }) => kind === 'sql'),
    }
  }
  // A fault in the recipe is found before anything is touched.
  await request.recipe()
  if (earlier?.stage === 'whole') request.progress.notice(DATA_GONE)
  await stack.stopServer()
  const { details, stage } = await create(request, named, keeper)
  return { ...(await keeper.locate(request, details, stack)), work: stage === 'whole' ? undefined : 'seed' }
}

/** The history of data that has just had all of the request's steps. */
export async function seededRecord(request: CopyRequest): Promise<Partial<DataRecord>> {
  const { migrations } = await request.recipe()
  const { root } = request.project.worktree
  const applied = migrations.map((step) => entryOf(root, step))
  const toolFiles = toolFilesOf(root, migrations)
  return { applied, toolFiles, parts: [], compared: migrationsKey(request, migrations), differences: undefined }
}

async function create(request: CopyRequest, named: NamedStore, keeper: Keeper): Promise<DataRecord> {
  const { runtimeDir, database, seed } = request
  const place = named.engine.placeOf(database)
  const blank = writeData(runtimeDir, named, { place, stage: 'empty', details: {}, applied: [] })
  const made = { ...blank, ...(await keeper.create(request)) }
  if (made.stage === 'whole') recordSeed(runtimeDir, seed)
  return writeData(runtimeDir, named, made.stage === 'empty' ? made : { ...made, ...(await seededRecord(request)) })
}
