import { join } from 'node:path'
import { DATABASE, type Seed } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { keyOf } from '../../worktree/digests.ts'
import { dropCopy, makeCopy } from '../copy.ts'
import { runsCode } from '../steps/step.ts'
import type { CopyRequest, OpenStore, SchemaPart } from '../store.ts'
import { changedParts, commonTo, compareSchemas, isAny, type Differences, type WantedPart } from './differences.ts'
import type { Review } from './migrate.ts'

export interface ServedData {
  /** Whether one of the data's servers has died, so that there is no use in waiting for it. */
  hasLostServer(): boolean
  /** The requests for a copy of another seed, to look at and drop. */
  scratchRequests(seed: Seed | undefined): Promise<CopyRequest[]>
}

const RENAME_BACK = "To keep the data, give that migration its old name again, or its new one in the tool's own table"

/** The schemas that were last built to compare with. One that could not be built is null. */
interface BuiltSchemas {
  key: string
  schemas: (WantedPart[] | null)[]
}

/**
 * How a stack's data differs from its branch, in its history and its schema. The branch's schema is what its
 * migrations build. A seed may add to that or change it, so a difference counts only if the seed doesn't explain it
 * either. The seed is built only when there is something to explain.
 */
export async function compareWithBranch(
  { request, address }: OpenStore,
  data: ServedData,
  review: Review,
): Promise<Differences> {
  const { seed, store, runtimeDir, progress } = request
  const { id } = request.database
  const actual = await store.schemaOf?.(address)
  if (!actual) return { missing: [], extra: review.extra }
  progress.waiting("this branch's schema")
  const file = join(runtimeDir, id === DATABASE ? 'harness-schemas.json' : `harness-schemas-${id}.json`)
  // A tool that may read anything shows that it has new migrations only by changing the data's schema.
  const key = keyOf([review.key, review.migrations.some(({ readsAnything }) => readsAnything) && actual])
  const earlier = unless(UNREADABLE, () => readRecord<BuiltSchemas>(file))
  const schemas = earlier?.key === key ? earlier.schemas : []
  let found: Differences | undefined
  let fault = ''
  for (const [index, built] of (seed?.steps.length ? [{ ...seed, steps: [] }, seed] : [seed]).entries()) {
    const wanted = (schemas[index] ??= await wantedSchema(() => data.scratchRequests(built), id, actual).catch(
      (error) => {
        if (!(error instanceof HarnessError)) throw error
        fault ||= error.message
        return null
      },
    ))
    if (!wanted) continue
    found = found ? commonTo(found, compareSchemas(actual, wanted)) : compareSchemas(actual, wanted)
    if (!isAny(found)) break
  }
  if (!found)
    progress.notice(`This data's schema may not match the branch, whose migrations fail on an empty database: ${fault}`)
  writeRecord(file, { key, schemas } satisfies BuiltSchemas)
  const missing = [...(review.held ? [`a run of ${review.held}`] : []), ...(found?.missing ?? [])]
  return { missing, extra: [...review.extra, ...(found?.extra ?? [])], remedy: review.held && RENAME_BACK }
}

/** A program may put a random value or the time into a definition. A second build shows where. */
async function wantedSchema(
  scratch: () => Promise<CopyRequest[]>,
  id: string,
  actual: SchemaPart[],
): Promise<WantedPart[]> {
  const requests = await scratch()
  const first = await schemaBuiltBy(requests, id)
  const recipe = changedParts(actual, first).length > 0 && (await requests[0]?.recipe())
  if (!recipe || ![...recipe.migrations, ...recipe.steps].some(runsCode)) return first
  // Under a key of its own, nothing that the first build left is used again.
  const unshared = { ...recipe, key: keyOf([recipe.key, 'second build']), reusable: false }
  const again = (await scratch()).map((request) => ({ ...request, recipe: async () => unshared }))
  const varying = new Set(changedParts(await schemaBuiltBy(again, id), first))
  return first.map((part) => ({ ...part, varies: varying.has(part) }))
}

async function schemaBuiltBy(requests: CopyRequest[], id: string): Promise<SchemaPart[]> {
  const { stores } = await makeCopy(requests)
  const own = stores.find(({ request }) => request.database.id === id)
  try {
    return (await own?.request.store.schemaOf?.(own.address)) ?? []
  } finally {
    await dropCopy(stores)
    if (own) removeTree(own.request.runtimeDir)
  }
}
