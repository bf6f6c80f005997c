import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { privateDir, removeTree } from '../../home/paths.ts'
import { copyFile } from '../copy-tree.ts'
import type { Keeper } from '../store.ts'
import { newPassword } from '../throwaway.ts'
import { privateAddress, type RedisAddress } from './address.ts'
import { administer, encode } from './connect.ts'
import { lifetimesCommand, SEED_FILE } from './seed-files.ts'
import { keptLaunch, READY_LINE, START_HINTS } from './server.ts'
import { FOLDER } from './snapshot.ts'

/** The dump that the log of writes starts from. */
const BASE = 'appendonly.aof.1.base.rdb'
const WRITES = 'appendonly.aof.1.incr.aof'

/** A stack's own server, which the supervisor runs like a service. */
export const keeper: Keeper<RedisAddress, { password: string }> = {
  async create({ runtimeDir }, snapshot) {
    const dir = join(runtimeDir, FOLDER)
    const details = { password: newPassword() }
    removeTree(dir)
    privateDir(dir)
    if (!snapshot) return { details, stage: 'empty' }
    // A server that logs its writes ignores a dump that the log doesn't name.
    const log = privateDir(dir, 'appendonlydir')
    copyFile(join(snapshot.dir, FOLDER, SEED_FILE), join(log, BASE))
    // Starting the times to live from the log spares `up` a job that connects to the server.
    const lifetimes = encode([...lifetimesCommand(join(snapshot.dir, FOLDER)), Date.now()])
    writeFileSync(join(log, WRITES), Buffer.concat(lifetimes.map((piece) => Buffer.from(piece))))
    writeFileSync(join(log, 'appendonly.aof.manifest'), `file ${BASE} seq 1 type b\nfile ${WRITES} seq 1 type i\n`)
    return { details, stage: 'seeded' }
  },

  finish: (_request, { url }) => administer(url, (send) => send<void>('PING')),

  withNewPassword: () => ({ password: newPassword() }),
  exists: async ({ runtimeDir }) => existsSync(join(runtimeDir, FOLDER)),

  async locate(request, { password }, { port }) {
    const launch = keptLaunch(request, { dir: join(request.runtimeDir, FOLDER), port, password })
    return { address: privateAddress(port, password), server: { launch, readyLine: READY_LINE, hints: START_HINTS } }
  },
}
