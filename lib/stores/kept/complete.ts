import { DATABASE } from '../../config/project.ts'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { silent } from '../../errors/progress.ts'
import { until } from '../../process/until.ts'
import { runRecipe } from '../steps/run.ts'
import type { OpenStore } from '../store.ts'
import { variablesOf } from '../variables.ts'
import { compareWithBranch, type ServedData } from './compare.ts'
import { markWhole, seededRecord } from './create.ts'
import { isAny, type Differences } from './differences.ts'
import { migrate, reviewMigrations, type KeptStore } from './migrate.ts'
import { noteGone } from './place.ts'
import { readData, writeData } from './record.ts'
import { claimDataDir } from './seed.ts'

/** Seconds that a server may take to accept connections. A container's port is published well before that. */
const BOOT_TIMEOUT = 60

/**
 * The work on a stack's data that needs its servers: the rest of its seeding, or else its migrations. It may be run
 * again at any time. Returns how the data then differs from what the branch builds.
 */
export async function completeData(open: OpenStore[], stack: ServedData): Promise<Differences | undefined> {
  const variables = variablesOf(open)
  const stores = open.map((store) => ({ ...store, variables, ...recordOf(store) }))
  for (const store of stores.filter(({ data }) => data.hasOldPassword))
    await onceServed(stack, () => setPassword(store))
  const gone = await goneAmong(stores, stack)
  const unfinished = stores.filter((store) => store.data.stage !== 'whole' || gone.includes(store))
  const isSeeding = unfinished.length === stores.length && !stores.some(({ data }) => data.isJoining)
  if (isSeeding && open[0]?.request.withServices) claimDataDir(open[0].request)
  for (const { request, save } of gone) {
    noteGone(request, isSeeding)
    save({ stage: 'empty', applied: [], parts: [], toolFiles: undefined })
  }
  for (const store of unfinished) await onceServed(stack, () => finish(store))
  if (isSeeding) return seed(stores).then(() => undefined)

  for (const { request, address, save } of unfinished) {
    const subject = request.database.id === DATABASE ? 'The database' : `The database ${request.database.id}`
    if (request.project.databases.length > 0)
      request.progress.notice(`${subject} joins data that is already here, so it has no seed`)
    await request.store.complete?.(request, address)
    save({ stage: 'whole', compared: '', isJoining: undefined })
  }
  const all: Differences = { missing: [], extra: [] }
  for (const store of stores) {
    const { id } = store.request.database
    const found = await migrateAndCompare(store, stack)
    for (const kind of ['missing', 'extra'] as const)
      all[kind].push(...(found?.[kind] ?? []).map((part) => (id === DATABASE ? part : `${part} in ${id}`)))
    all.remedy ??= found?.remedy
  }
  return isAny(all) ? all : undefined
}

function recordOf({ request }: OpenStore): Pick<KeptStore, 'data' | 'save'> {
  const { runtimeDir } = request
  const data = readData(runtimeDir, request)
  if (data) return { data, save: (changes) => void writeData(runtimeDir, request, Object.assign(data, changes)) }
  const hint = 'To seed it again, run harness up'
  throw new HarnessError({ code: 'data-mismatch', message: `${runtimeDir} has lost its data`, hint })
}

async function setPassword({ request, address, data, save }: KeptStore): Promise<void> {
  const details = await (await request.store.keeperOf(request.database)).setPassword?.(request, address, data.details)
  save({ details: details ?? data.details, hasOldPassword: undefined })
}

async function goneAmong(stores: KeptStore[], stack: ServedData): Promise<KeptStore[]> {
  const gone: KeptStore[] = []
  for (const store of stores.filter(({ data }) => data.stage === 'whole')) {
    const { request, data } = store
    const keeper = await request.store.keeperOf(request.database)
    if (!(await onceServed(stack, () => keeper.exists(request, data.details)))) gone.push(store)
  }
  return gone
}

/** All but the steps. */
async function finish({ request, address, data }: KeptStore): Promise<void> {
  const { store, database } = request
  // A guest that was copied needs nothing of its own.
  if (data.stage === 'seeded' || (data.guest && data.stage === 'copied')) return
  if (!data.guest) return (await store.keeperOf(database)).finish?.(request, address, data.details)
  await store.guests?.create(request, address)
  // Its migrations would run again on the rows of a database that the config once had.
  if ((await store.schemaOf?.(address))?.some(({ name }) => name.startsWith('table ')))
    throw new HarnessError({
      code: 'config',
      message: `${database.key} is new, but this worktree's server already has tables in a database named ${data.guest}`,
      hint: `Set ${database.key}.name to another name`,
    })
}

async function seed(stores: KeptStore[]): Promise<void> {
  if (stores.some(({ data }) => data.stage === 'empty')) {
    await runRecipe(stores)
    for (const { request, address, save } of stores) {
      await request.store.complete?.(request, address)
      save(await seededRecord(request))
    }
  }
  markWhole(stores.map(({ request }) => request))
}

async function migrateAndCompare(kept: KeptStore, stack: ServedData): Promise<Differences | undefined> {
  const { request, address, data, save } = kept
  const { store } = request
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
  await migrate(kept, review).catch(async (error) => {
    if (codeOf(error) !== 'step-failed' || factsOf(error).hint?.includes('harness reset')) throw error
    // A migration that fails on what another branch left, as a tool does that meets a revision it lacks, is not at fault.
    const [extra] = (await compareWithBranch({ request: { ...request, progress: silent }, address }, stack, review))
      .extra
    const hint = `This data has more than the branch builds, such as ${extra}. If that is the cause, replace the data with harness reset`
    throw extra ? new HarnessError({ ...factsOf(error), hint }) : error
  })
  const mayDiffer = review.needsComparing || review.held || review.extra.length > 0
  const differences = mayDiffer ? await compareWithBranch(kept, stack, review) : undefined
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
