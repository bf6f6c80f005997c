import { existsSync, linkSync, renameSync, statSync } from 'node:fs'
import { basename, join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { newNonce } from '../../home/nonce.ts'
import { entriesOf, privateDir, removeTree } from '../../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../../home/records.ts'
import { liveOwner } from '../../ownership/owner.ts'
import { Scope } from '../../ownership/scope.ts'
import { copyTree } from '../copy-tree.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { serverName, type RedisAddress } from './address.ts'
import { administer, type Command, type Send } from './connect.ts'
import { lifetimesCommand, saveSeed, SEED_FILE, startLifetimes } from './seed-files.ts'
import { DUMP_FILE, startThrowaway } from './server.ts'
import { FOLDER } from './snapshot.ts'

// Each copy is a server of its own: nothing less keeps FLUSHALL, SELECT and channels apart. It starts in milliseconds.

export interface CopyServer {
  /** The folder of the host whose process it is. */
  host: string
  /** Its own folder, whose name is also that of its group. */
  dir: string
}

/** In a host, the folder with a record of each server. */
const RECORDS = 'redis-servers'

/** Loading a dump doesn't wake the clients that wait for a list or stream to fill. Swapping a database does. */
const WAKE_CLIENTS = `
  for number in redis.call('INFO', 'keyspace'):gmatch('db(%d+):') do
    for _ = 1, 2 do redis.pcall('SWAPDB', number, number == '0' and 1 or 0) end
  end`

/** The hosts of the servers that this process has started, by the server's folder. */
const startedIn = new Map<string, Scope>()

export async function startCopy(
  request: CopyRequest,
  snapshot?: Snapshot<object>,
): Promise<RedisAddress & { server: CopyServer }> {
  const host = request.host()
  await endAbandoned(host)
  const server = { host: host.dir, dir: privateDir(request.runtimeDir, `_redis-${newNonce()}`) }
  const { dir } = server
  privateDir(host.dir, RECORDS)
  writeRecord(recordOf(server), server)
  startedIn.set(dir, host)
  try {
    if (snapshot) copyTree(join(snapshot.dir, FOLDER), dir)
    if (snapshot) placeSeed(dir)
    const address = await startThrowaway(request, host, basename(dir), dir)
    await startLifetimes(address.url, dir)
    return { ...address, server }
  } catch (error) {
    await endCopy(server)
    throw error
  }
}

/** Gives a copy on which the steps have run the files that a reset needs. */
export async function rememberSeed(url: string, { dir }: CopyServer): Promise<void> {
  if (existsSync(join(dir, SEED_FILE))) return
  await saveSeed(url, dir)
  await startLifetimes(url, dir)
}

/** One transaction, so that no client sees a state between. */
export function resetCopy(url: string, { dir }: CopyServer): Promise<void> {
  const commands: Command[] = [['DEBUG', 'RELOAD', 'NOSAVE'], lifetimesCommand(dir), ['EVAL', WAKE_CLIENTS, 0]]
  const reload = async (send: Send): Promise<void> => {
    placeSeed(dir)
    const sent = [['MULTI'], ...commands, ['EXEC']].map((command) => send<unknown[]>(...command))
    const failure = (await Promise.all(sent)).at(-1)?.find((reply) => reply instanceof Error)
    if (failure) {
      const message = `Redis at ${serverName(url)} could not be reset: ${failure.message}`
      throw new HarnessError({ code: 'database-refused', message })
    }
    // A BGSAVE that was still running may have replaced the dump meanwhile.
    if (!isSeedInPlace(dir)) await reload(send)
  }
  return administer(url, (send) =>
    reload(send).catch(async (error: Error) => {
      // A server that has reached its `maxmemory` refuses any transaction.
      if (!error.message.includes(': OOM ')) throw error
      await send('FLUSHALL')
      await reload(send)
    }),
  )
}

/** Any process of the host may end it. */
export async function endCopy(server: CopyServer): Promise<void> {
  const { host, dir } = server
  const owner = liveOwner(host)
  await (startedIn.get(dir) ?? (owner && new Scope(host, owner)))?.remove(basename(dir))
  startedIn.delete(dir)
  for (const path of [join(host, `${basename(dir)}.log`), dir, recordOf(server)]) removeTree(path)
}

/** A copy whose user was killed has lost its folder, with that user's temporary stack or test database. */
async function endAbandoned(host: Scope): Promise<void> {
  for (const file of entriesOf(join(host.dir, RECORDS)).filter((entry) => entry.endsWith('.json'))) {
    const server = unless(UNREADABLE, () => readRecord<CopyServer>(file, ['host', 'dir']))
    if (server && !existsSync(server.dir)) await endCopy(server)
  }
}

function recordOf({ host, dir }: CopyServer): string {
  return join(host, RECORDS, `${basename(dir)}.json`)
}

/** Redis replaces its dump, and never writes into it, so a link to the seed is safe. */
function placeSeed(dir: string): void {
  if (isSeedInPlace(dir)) return
  const draft = join(dir, newNonce())
  linkSync(join(dir, SEED_FILE), draft)
  renameSync(draft, join(dir, DUMP_FILE))
}

function isSeedInPlace(dir: string): boolean {
  return statSync(join(dir, SEED_FILE)).ino === statSync(join(dir, DUMP_FILE), { throwIfNoEntry: false })?.ino
}
