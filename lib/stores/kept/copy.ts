import { rmSync } from 'node:fs'
import { DATABASE } from '../../config/project.ts'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { byServer } from '../choose.ts'
import type { CopyRequest, Keeper } from '../store.ts'
import { readData, recordFilesIn, recordPath, rewriteData, type DataRecord } from './record.ts'

export interface KeptSource {
  runtimeDir: string
  /** For the start of a sentence, such as `The worktree main`. */
  title: string
  /** Whether it is another worktree's. */
  isForeign: boolean
  /** Whether any of it is on an existing server. */
  usesServer: boolean
}

type Work = () => void | Promise<void>

/**
 * Refuses kept data that can't be copied whole, or that the config doesn't describe. Returns what is left to do for the
 * stores once its files are in the requests' runtime directory.
 */
export async function planStoreCopy(requests: CopyRequest[], source: KeptSource): Promise<() => Promise<void>> {
  const works: Work[] = []
  for (const group of byServer(requests)) {
    const [request] = group
    const { database, engine, store } = request
    const data = await describing(source, async () =>
      group.map((one) => readData(source.runtimeDir, one)).find(Boolean),
    )
    // A server that is one of the stack's services has its data in that service's files or volumes.
    if (!data || database.needs.length > 0) continue
    const keeper = await store.keeperOf(database)
    const exists = await describing(source, () =>
      keeper.exists({ ...request, runtimeDir: source.runtimeDir }, data.details),
    )
    if (database.url) works.push(planOnServer(request, keeper, exists ? data : undefined, source))
    else if (source.isForeign && engine.hasOwnServer(database)) works.push(() => renewPassword(request, keeper, data))
  }
  if (source.usesServer && requests[0]) works.push(() => forgetUnlisted(requests, source))
  return async () => {
    for (const work of works) await work()
  }
}

function planOnServer(request: CopyRequest, keeper: Keeper, data: DataRecord | undefined, { title }: KeptSource): Work {
  const { database, engine, runtimeDir } = request
  const subject = database.id === DATABASE ? 'its data' : `its database ${database.id}`
  const place = engine.placeOf(database)
  if (!data) {
    const message = `${title} has lost ${subject}, which was in ${place}`
    throw new HarnessError({ code: 'no-data', message, hint: 'To start over from the seed, run harness reset' })
  }
  const copy = keeper.copyOnServer?.bind(keeper)
  if (!copy) {
    const message = `${title} has ${subject} in ${place}, which harness can't copy`
    const hint = 'Nothing has been changed. A reset still keeps the data that it replaces, for harness reset --undo'
    throw new HarnessError({ code: 'cannot-copy', message, hint })
  }
  return async () => rewriteData(recordPath(runtimeDir, database), { details: await copy(request, data.details) })
}

/** All the databases on that server have the same details, whether or not the config still lists them. */
function renewPassword({ runtimeDir }: CopyRequest, keeper: Keeper, data: DataRecord): void {
  const details = data.hasOldPassword ? undefined : keeper.withNewPassword?.(data.details)
  if (!details) return
  for (const [file, { place }] of recordFilesIn(runtimeDir))
    if (place === data.place) rewriteData(file, { details, hasOldPassword: keeper.setPassword && true })
}

/** Without its config, a database on a server can't be copied, and its record would lead back to the original. */
function forgetUnlisted(requests: CopyRequest[], { title }: KeptSource): void {
  const [{ runtimeDir, progress }] = requests as [CopyRequest]
  const isListed = (file: string, { place }: DataRecord): boolean =>
    requests.some(
      ({ engine, database }) =>
        file === recordPath(runtimeDir, database) || (!database.url && place === engine.placeOf(database)),
    )
  for (const [file, data] of recordFilesIn(runtimeDir)) {
    if (isListed(file, data)) continue
    rmSync(file)
    progress.notice(`${title} also has data in ${data.place}, which this config doesn't list. That is not copied`)
  }
}

/** The stores' refusals speak of this worktree's own data, and offer to replace it. */
async function describing<T>({ title }: KeptSource, look: () => Promise<T>): Promise<T> {
  return look().catch((error: unknown) => {
    if (codeOf(error) !== 'config' && codeOf(error) !== 'data-mismatch') throw error
    const { code, message } = factsOf(error)
    const hint = 'Nothing has been changed. It can be copied only with the config that it was made with'
    throw new HarnessError({ code, hint, message: message.replace(/^This worktree(?='s)/, () => title) })
  })
}
