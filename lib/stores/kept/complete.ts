import { join } from 'node:path'
import type { Seed } from '../../config/project.ts'
import { codeOf, HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { removeTree } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { until } from '../../process/until.ts'
import type { NamedStore } from '../choose.ts'
import { runRecipe } from '../steps/run.ts'
import type { Address, CopyRequest, SchemaPart } from '../store.ts'
import { commonTo, compareSchemas, isAny, type Differences } from './differences.ts'
import { migrate, reviewMigrations } from './migrate.ts'
import { DATA_GONE, seededRecord } from './place.ts'
import { readData, writeData, type DataRecord } from './record.ts'
import { recordSeed } from './seed.ts'

export interface RunningStack {
  address: Address
  /** Whether the data's server has died, so that there is no use in waiting for it. */
  hasLostServer(): boolean
  /** A request for a copy of another seed, to look at and drop. */
  scratchRequest(seed: Seed | undefined): Promise<CopyRequest>
}

/** Seconds that a server may take to accept connections. A container's port is published well before that. */
const BOOT_TIMEOUT = 60

/**
 * The work on a stack's data that needs its server: the rest of its seeding, or else its migrations. It may be run
 * again at any time. Returns how the data then differs from what the branch builds.
 */
export async function completeData(
  request: CopyRequest,
  named: NamedStore,
  stack: RunningStack,
): Promise<Differences | undefined> {
  const { runtimeDir, store, database } = request
  const { address } = stack
  const keeper = await store.keeperOf(database)
  const found = readData(runtimeDir, named)
  if (!found)
    throw new HarnessError({
      code: 'data-mismatch',
      message: `${runtimeDir} has lost its data`,
      hint: 'To seed it again, run harness up',
    })
  let data = found
  const save = (changes: Partial<DataRecord>): void =>
    void (data = writeData(runtimeDir, named, { ...data, ...changes }))

  if (data.stage === 'whole' && !(await onceServed(stack, () => keeper.exists(request, data.details)))) {
    request.progress.notice(DATA_GONE)
    save({ stage: 'empty' })
  }
  if (data.stage !== 'whole') {
    await onceServed(stack, async () => keeper.finish?.(request, address, data.details))
    if (data.stage === 'empty') data = await runRecipe(request, { address }).then(() => seededRecord(request, data))
    recordSeed(runtimeDir, request.seed)
    save({ stage: 'whole' })
    return undefined
  }

  const review = await reviewMigrations(request, data)
  // Whatever ends this job from here on, the comparison is still owed.
  if (review.needsComparing) save({ compared: '' })
  if (review.isDue) await migrate(request, address, { applied: data.applied, review }, (applied) => save({ applied }))
  const schema = review.needsComparing ? await compareWithBranch(request, stack, review.key) : undefined
  const all = { missing: schema?.missing ?? [], extra: [...review.extra, ...(schema?.extra ?? [])] }
  save({ compared: review.key, differences: isAny(all) ? all : undefined })
  return data.differences
}

async function onceServed<T>(stack: RunningStack, attempt: () => Promise<T>): Promise<T> {
  const unlessBooting = (error: unknown): false => {
    if (codeOf(error) !== 'unreachable' || stack.hasLostServer()) throw error
    return false
  }
  const answered = await until(() => attempt().then((answer) => ({ answer }), unlessBooting), { timeout: BOOT_TIMEOUT })
  return answered ? answered.answer : attempt()
}

/**
 * The branch's schema is what its migrations build. A seed may add to that or change it, so a difference counts only
 * if the seed doesn't explain it either. The seed is built only when there is something to explain.
 */
async function compareWithBranch(
  request: CopyRequest,
  stack: RunningStack,
  key: string,
): Promise<Differences | undefined> {
  const { store, seed, runtimeDir, progress } = request
  if (!store.schemaOf) return undefined
  progress.waiting("this branch's schema")
  const file = join(runtimeDir, 'harness-schemas.json')
  const cached = unless(UNREADABLE, () => readRecord<{ key: string; schemas: (SchemaPart[] | null)[] }>(file))
  const schemas = cached?.key === key ? cached.schemas : []
  const actual = await store.schemaOf(stack.address)
  let found: Differences | undefined
  let fault = ''
  for (const [index, built] of (seed?.steps.length ? [{ ...seed, steps: [] }, seed] : [seed]).entries()) {
    schemas[index] ??= await stack
      .scratchRequest(built)
      .then(schemaBuiltBy)
      .catch((error) => {
        if (!(error instanceof HarnessError)) throw error
        fault ||= error.message
        return null
      })
    const wanted = schemas[index]
    if (!wanted) continue
    found = found ? commonTo(found, compareSchemas(actual, wanted)) : compareSchemas(actual, wanted)
    if (!isAny(found)) break
  }
  if (!found)
    progress.notice(`This data's schema may not match the branch, whose migrations fail on an empty database: ${fault}`)
  writeRecord(file, { key, schemas })
  return found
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
