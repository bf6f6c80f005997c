import { renameSync, utimesSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { unless } from '../../errors/expected.ts'
import { privateDir, removeTree } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { withLock } from '../../ownership/lock.ts'
import { forgetResource, recordedResources, recordResource } from '../../ownership/resources.ts'
import { withRun } from '../../ownership/run.ts'
import type { Scope } from '../../ownership/scope.ts'
import { keyOf } from '../../worktree/digests.ts'
import { sharedHost } from '../host.ts'
import type { Recipe } from '../steps/recipe.ts'
import { runRecipe } from '../steps/run.ts'
import { runsCode } from '../steps/step.ts'
import type { Address, CopyRequest, OpenStore } from '../store.ts'
import { dependsOnTime, expiryOf } from './expiry.ts'
import { discardSnapshot, evictSnapshots, SNAPSHOT_RECORD, snapshotsDir } from './folder.ts'
import { findOwnValue } from './own-values.ts'

/** How one engine builds a snapshot. `Details` is what it needs to know about one later. */
export interface Builder<Details, Empty = Address> {
  /** What the snapshot depends on besides its recipe, such as the engine's version. */
  version: unknown[]
  build(draft: Draft<Empty>): Promise<Details>
  /** The kinds of the resources, among those that it records in the draft's scope, that are part of the snapshot. */
  keeps?: string[]
  /** Whether the part that lives outside the folder is still there. */
  isWhole?(details: Details): Promise<boolean>
}

export interface Draft<Empty = Address> {
  /** The folder to fill. Other stores fill it too. */
  dir: string
  /** Ends with the build. The seed's services run in it too, so a server's name there starts with `_`. */
  scope: Scope
  /** Runs the steps on an empty database. */
  seed: (empty: Empty) => Promise<void>
}

export interface Snapshot<Details> {
  dir: string
  /** The seed's `HARNESS_DATA_DIR`. */
  dataDir: string
  details: Details
  /** The names of the guests on its server. */
  guests: string[]
  /** Epoch milliseconds. With `dir`, it tells one build from another. */
  built: number
  /** Epoch milliseconds. Only a snapshot that depends on the time has it. */
  expires?: number
}

interface SnapshotRecord<Details> {
  /** Absent if the seed turned out to be unfit for sharing. The folder then holds nothing else. */
  details?: Details
  built: number
  expires?: number
}

/** A store on which no step has run holds nothing of any stack's, so it always has a snapshot. */
export function withBlankSnapshot<Details extends object, T>(
  request: CopyRequest,
  builder: Builder<Details>,
  use: (snapshot: Snapshot<Details>) => T | Promise<T>,
): Promise<T> {
  const recipe = async (): Promise<Recipe> => ({ migrations: [], steps: [], key: 'blank', reusable: true })
  const build = (draft: Draft<OpenStore[]>): Promise<Details> => builder.build({ ...draft, seed: async () => {} })
  return withSnapshot({ ...request, recipe }, { ...builder, build }, use) as Promise<T>
}

/**
 * Runs `use` on a whole snapshot, built first if need be. Nothing evicts it meanwhile. A seed that stores its stack's
 * own address, path or secret has no snapshot, and so gives `undefined`.
 */
export async function withSnapshot<Details extends object, T>(
  request: CopyRequest,
  builder: Builder<Details, OpenStore[]>,
  use: (snapshot: Snapshot<Details>) => T | Promise<T>,
): Promise<T | undefined> {
  const recipe = await request.recipe()
  const folder = recipe.reusable ? snapshotsDir(request.project.worktree) : join(request.host().dir, 'snapshots')
  const dir = join(folder, keyOf([recipe.key, builder.version]))
  let isNew = false
  const result = await withLock(
    `${dir}.turn`,
    ({ pid }) => request.progress.waiting(`the snapshot that pid ${pid} is building`),
    async () => {
      const found = await usableRecord(dir, builder, request)
      isNew = !found
      const { details, built, expires } =
        found ?? (await withRun(request.project, (scope) => build(request, builder, dir, scope)))
      utimesSync(dir, new Date(), new Date())
      return details && use({ dir, dataDir: join(dir, 'data'), details, guests: [], built, expires })
    },
  )
  if (isNew && recipe.reusable) await evictSnapshots(folder)
  return result
}

async function usableRecord<Details>(
  dir: string,
  builder: Builder<Details, OpenStore[]>,
  { renew }: CopyRequest,
): Promise<SnapshotRecord<Details> | undefined> {
  const record = unless(UNREADABLE, () => readRecord<SnapshotRecord<Details>>(join(dir, SNAPSHOT_RECORD), ['built']))
  if (record?.expires && (renew || Date.now() < record.built || Date.now() >= record.expires)) return undefined
  return record?.details && (await builder.isWhole?.(record.details)) === false ? undefined : record
}

/** The draft is in the scope's folder, so a build that fails or is killed leaves nothing. */
async function build<Details extends object>(
  request: CopyRequest,
  builder: Builder<Details, OpenStore[]>,
  dir: string,
  scope: Scope,
): Promise<SnapshotRecord<Details>> {
  const recipe = await request.recipe()
  const steps = [...recipe.migrations, ...recipe.steps]
  const subject = request.seed ? `the seed ${request.seed.name}` : 'the migrations'
  // A snapshot that can't be reused is built by every test run, which isn't worth a line each time.
  const isNews = steps.length > 0 && (recipe.reusable || !sharedHost())
  if (isNews) request.progress.notice(`Building the snapshot of ${subject}`)
  const built = Date.now()
  const expires = dependsOnTime(request.project.worktree.root, steps) ? expiryOf(built) : undefined
  const draft = dirname(privateDir(scope.dir, 'draft', 'data'))
  let stored: string | undefined
  const seed = async (stores: OpenStore[]): Promise<void> => {
    const traces = await runRecipe(stores, { dir: draft, scope })
    // Only a program is given any variables.
    if (steps.some(runsCode)) stored = await findOwnValue(request, stores, draft, traces)
  }
  const details = await builder.build({ dir: draft, scope, seed })
  await discardSnapshot(dir)
  if (stored) {
    request.progress.notice(`The steps of ${subject} store a stack's own ${stored}, so each stack runs them itself`)
    writeRecord(join(privateDir(dir), SNAPSHOT_RECORD), { built, expires } satisfies SnapshotRecord<Details>)
    return { built }
  }

  const record: SnapshotRecord<Details> = { details, built, expires }
  removeTree(join(draft, 'credentials'))
  // If its files changed meanwhile, no key describes it. Without a record, it serves this once.
  const hasChanged = steps.length > 0 && recipe.reusable && (await request.recipe('again')).key !== recipe.key
  if (!hasChanged) writeRecord(join(draft, SNAPSHOT_RECORD), record)
  const resources = recordedResources(scope.dir).filter(([, { kind }]) => builder.keeps?.includes(kind))
  for (const [name, resource] of resources) recordResource(recipe.reusable ? draft : request.host().dir, name, resource)
  privateDir(dirname(dir))
  renameSync(draft, dir)
  for (const [name] of resources) forgetResource(scope.dir, name)
  return record
}
