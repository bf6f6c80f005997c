import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { silent } from '../../errors/progress.ts'
import { until } from '../../process/until.ts'
import type { NamedStore } from '../choose.ts'
import { runRecipe } from '../steps/run.ts'
import type { CopyRequest } from '../store.ts'
import { compareWithBranch, type ServedData } from './compare.ts'
import { isAny, type Differences } from './differences.ts'
import { migrate, reviewMigrations } from './migrate.ts'
import { DATA_GONE, seededRecord } from './place.ts'
import { readData, writeData, type DataRecord } from './record.ts'
import { recordSeed } from './seed.ts'

/** Seconds that a server may take to accept connections. A container's port is published well before that. */
const BOOT_TIMEOUT = 60

/**
 * The work on a stack's data that needs its server: the rest of its seeding, or else its migrations. It may be run
 * again at any time. Returns how the data then differs from what the branch builds.
 */
export async function completeData(
  request: CopyRequest,
  named: NamedStore,
  stack: ServedData,
): Promise<Differences | undefined> {
  const { runtimeDir, store, database } = request
  const { address } = stack
  const keeper = await store.keeperOf(database)
  const data = readData(runtimeDir, named)
  if (!data)
    throw new HarnessError({
      code: 'data-mismatch',
      message: `${runtimeDir} has lost its data`,
      hint: 'To seed it again, run harness up',
    })
  const save = (changes: Partial<DataRecord>): void => void writeData(runtimeDir, named, Object.assign(data, changes))

  if (data.stage === 'whole' && !(await onceServed(stack, () => keeper.exists(request, data.details)))) {
    request.progress.notice(DATA_GONE)
    save({ stage: 'empty' })
  }
  if (data.stage !== 'whole') {
    await onceServed(stack, async () => keeper.finish?.(request, address, data.details))
    if (data.stage === 'empty') save(await runRecipe(request, { address }).then(() => seededRecord(request)))
    recordSeed(runtimeDir, request.seed)
    save({ stage: 'whole' })
    return undefined
  }

  if (data.isToolCutOff) await store.endStatements?.(address)
  /** The entries without those whose commit was announced but never happened. */
  const settled = async <T extends { transaction?: string }>(entries: T[] = []): Promise<T[]> => {
    const ends = await Promise.all(entries.map(async ({ transaction: id }) => id && store.hasCommitted?.(address, id)))
    return entries.flatMap((entry, index) => (ends[index] === false ? [] : { ...entry, transaction: undefined }))
  }
  save({ applied: await settled(data.applied), parts: await settled(data.parts) })
  const review = await reviewMigrations(request, data)
  // Whatever ends this job from here on, the comparison is still owed.
  if (review.needsComparing) save({ compared: '' })
  await migrate(request, { address, data, save }, review).catch(async (error) => {
    if (codeOf(error) !== 'step-failed' || factsOf(error).hint?.includes('harness reset')) throw error
    // A migration that fails on what another branch left, as a tool does that meets a revision it lacks, is not at fault.
    const [extra] = (await compareWithBranch({ ...request, progress: silent }, stack, review)).extra
    const hint = `This data has more than the branch builds, such as ${extra}. If that is the cause, replace the data with harness reset`
    throw extra ? new HarnessError({ ...factsOf(error), hint }) : error
  })
  const mayDiffer = review.needsComparing || review.held || review.extra.length > 0
  const differences = mayDiffer ? await compareWithBranch(request, stack, review) : undefined
  save({ compared: review.key, differences: differences && isAny(differences) ? differences : undefined })
  return data.differences
}

async function onceServed<T>(stack: ServedData, attempt: () => Promise<T>): Promise<T> {
  const unlessBooting = (error: unknown): false => {
    if (codeOf(error) !== 'unreachable' || stack.hasLostServer()) throw error
    return false
  }
  const answered = await until(() => attempt().then((answer) => ({ answer }), unlessBooting), { timeout: BOOT_TIMEOUT })
  return answered ? answered.answer : attempt()
}
