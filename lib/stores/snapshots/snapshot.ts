import { renameSync, utimesSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { unless } from '../../errors/expected.ts'
import { privateDir, removeTree } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { forgetResource, recordedResources, recordResource } from '../../ownership/resources.ts'
import type { Scope } from '../../ownership/scope.ts'
import { withLock } from '../../ownership/lock.ts'
import { keyOf } from '../digests.ts'
import type { Job } from '../job.ts'
import { discardSnapshot, evictSnapshots, SNAPSHOT_RECORD, snapshotsDir } from './folder.ts'
import { recipeOf, type Recipe } from '../steps/recipe.ts'

/** How one engine builds a snapshot. `Facts` is what it needs to know about one later. */
export interface Builder<Facts> {
  /** What the snapshot depends on besides its recipe, such as the engine's version. */
  engine: unknown[]
  /** Fills the folder `draft`. The databases that it records in `scope` become the snapshot's. */
  build(draft: string, scope: Scope): Promise<Facts>
  /** Whether the part that lives outside the folder is still there. */
  isWhole?(facts: Facts): Promise<boolean>
}

export interface Snapshot<Facts> {
  dir: string
  /** The seed's `HARNESS_DATA_DIR`. */
  dataDir: string
  facts: Facts
}

/** A job and its recipe. `host` lasts as long as the command, and holds what later ones must not reuse. */
export interface Order {
  job: Job
  recipe: Recipe
  host: () => Scope
  /** Whether a build is no news, since every test run has one. */
  routine: boolean
}

/** Runs `use` on a whole snapshot, built first if need be. Nothing evicts it meanwhile. */
export async function withSnapshot<Facts extends object, T>(
  order: Order,
  builder: Builder<Facts>,
  use: (snapshot: Snapshot<Facts>) => T | Promise<T>,
): Promise<T> {
  const { job, recipe } = order
  const store = recipe.reusable ? snapshotsDir(job.project.worktree) : join(order.host().dir, 'snapshots')
  const dir = join(store, keyOf([recipe.key, builder.engine]))
  let built = false
  const result = await withLock(
    `${dir}.turn`,
    ({ pid }) => job.progress.waiting(`the snapshot that pid ${pid} is building`),
    async () => {
      let facts = unless(UNREADABLE, () => readRecord<Facts>(join(dir, SNAPSHOT_RECORD)))
      if (!facts || (await builder.isWhole?.(facts)) === false) {
        facts = await job.withScope((scope) => build(order, builder, dir, scope))
        built = true
      }
      utimesSync(dir, new Date(), new Date())
      return use({ dir, dataDir: join(dir, 'data'), facts })
    },
  )
  if (built && recipe.reusable) await evictSnapshots(store)
  return result
}

/** The draft is in the scope's folder, so a build that fails or is killed leaves nothing. */
async function build<Facts extends object>(
  order: Order,
  builder: Builder<Facts>,
  dir: string,
  scope: Scope,
): Promise<Facts> {
  const { job, recipe } = order
  const hasSteps = recipe.migrations.length + recipe.steps.length > 0
  const subject = job.seed ? `the seed ${job.seed.name}` : 'the migrations'
  if (hasSteps && !order.routine) job.progress.notice(`Building the snapshot of ${subject}`)
  const draft = dirname(privateDir(scope.dir, 'draft', 'data'))
  const facts = await builder.build(draft, scope)
  removeTree(join(draft, 'credentials'))
  // If its files changed meanwhile, no key describes it. Without a record, it serves this once.
  const changed = hasSteps && recipe.reusable && recipeOf(job).key !== recipe.key
  if (!changed) writeRecord(join(draft, SNAPSHOT_RECORD), facts)
  await discardSnapshot(dir)
  const resources = recordedResources(scope.dir).filter(([, { kind }]) => kind === 'postgres-holding')
  for (const [name, resource] of resources) recordResource(recipe.reusable ? draft : order.host().dir, name, resource)
  privateDir(dirname(dir))
  renameSync(draft, dir)
  for (const [name] of resources) forgetResource(scope.dir, name)
  return facts
}
