import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { privateDir, removeTree } from '../../home/paths.ts'
import { copyFile } from '../copy-tree.ts'
import type { Keeper } from '../store.ts'
import { newPassword } from '../throwaway.ts'
import { privateAddress, type RedisAddress } from './address.ts'
import { administer } from './connect.ts'
import { hasLifetimes, LIFETIMES_FILE, SEED_FILE, startLifetimes } from './seed-files.ts'
import { keptLaunch, READY_LINE, START_HINTS } from './server.ts'
import { FOLDER } from './snapshot.ts'

/** The dump that the log of writes starts from. */
const BASE = 'appendonly.aof.1.base.rdb'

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
    writeFileSync(join(log, 'appendonly.aof.manifest'), `file ${BASE} seq 1 type b\n`)
    copyFile(join(snapshot.dir, FOLDER, LIFETIMES_FILE), join(dir, LIFETIMES_FILE))
    return { details, stage: hasLifetimes(dir) ? 'copied' : 'seeded' }
  },

  async finish({ runtimeDir }, { url }) {
    await administer(url, (send) => send('PING'))
    await startLifetimes(url, join(runtimeDir, FOLDER))
  },

  withNewPassword: () => ({ password: newPassword() }),
  exists: async ({ runtimeDir }) => existsSync(join(runtimeDir, FOLDER)),

  async locate(request, { password }, { port }) {
    const launch = keptLaunch(request, { dir: join(request.runtimeDir, FOLDER), port, password })
    return { address: privateAddress(port, password), server: { launch, readyLine: READY_LINE, hints: START_HINTS } }
  },
}
