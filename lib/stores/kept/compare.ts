import { join } from 'node:path'
import type { Seed } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { keyOf } from '../../worktree/digests.ts'
import { runsCode } from '../steps/step.ts'
import type { Address, CopyRequest, SchemaPart } from '../store.ts'
import { changedParts, commonTo, compareSchemas, isAny, type Differences, type WantedPart } from './differences.ts'
import type { Review } from './migrate.ts'

export interface ServedData {
  address: Address
  /** Whether the data's server has died, so that there is no use in waiting for it. */
  hasLostServer(): boolean
  /** A request for a copy of another seed, to look at and drop. */
  scratchRequest(seed: Seed | undefined): Promise<CopyRequest>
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
export async function compareWithBranch(request: CopyRequest, data: ServedData, review: Review): Promise<Differences> {
  const { seed, store, runtimeDir, progress } = request
  const actual = await store.schemaOf?.(data.address)
  if (!actual) return { missing: [], extra: review.extra }
  progress.waiting("this branch's schema")
  const file = join(runtimeDir, 'harness-schemas.json')
  // A tool that may read anything shows that it has new migrations only by changing the data's schema.
  const key = keyOf([review.key, review.migrations.some(({ readsAnything }) => readsAnything) && actual])
  const earlier = unless(UNREADABLE, () => readRecord<BuiltSchemas>(file))
  const schemas = earlier?.key === key ? earlier.schemas : []
  let found: Differences | undefined
  let fault = ''
  for (const [index, built] of (seed?.steps.length ? [{ ...seed, steps: [] }, seed] : [seed]).entries()) {
    const wanted = (schemas[index] ??= await wantedSchema(data, built, actual).catch((error) => {
      if (!(error instanceof HarnessError)) throw error
      fault ||= error.message
      return null
    }))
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
async function wantedSchema(data: ServedData, seed: Seed | undefined, actual: SchemaPart[]): Promise<WantedPart[]> {
  const request = await data.scratchRequest(seed)
  const first = await schemaBuiltBy(request)
  if (changedParts(actual, first).length === 0) return first
  const recipe = await request.recipe()
  if (![...recipe.migrations, ...recipe.steps].some(runsCode)) return first
  // Under a key of its own, nothing that the first build left is used again.
  const unshared = { ...recipe, key: keyOf([recipe.key, 'second build']), reusable: false }
  const second = await schemaBuiltBy({ ...(await data.scratchRequest(seed)), recipe: async () => unshared })
  const varying = new Set(changedParts(second, first))
  return first.map((part) => ({ ...part, varies: varying.has(part) }))
}

async function schemaBuiltBy(request: CopyRequest): Promise<SchemaPart[]> {
  const { store, runtimeDir, owner } = request
  const { address } = await store.copy(request)
  try {
    return (await store.schemaOf?.(address)) ?? []
  } finally {
    await store.drop?.(address, owner.dir)
    removeTree(runtimeDir)
  }
}
