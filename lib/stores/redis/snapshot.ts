import { renameSync } from 'node:fs'
import { join } from 'node:path'
import { privateDir } from '../../home/paths.ts'
import type { Builder } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { requireBinary } from './binary.ts'
import { LIFETIMES_FILE, saveSeed, SEED_FILE } from './seed-files.ts'
import { startThrowaway } from './server.ts'

/** The folder of a private server's data, in a snapshot and in a runtime directory. */
export const FOLDER = 'redis'

export function privateBuilder(request: CopyRequest): Builder<object> {
  const { project, database } = request
  return {
    version: ['redis', requireBinary(project.worktree.root, database).title, database.settings],
    async build({ dir, scope, seed }) {
      const own = join(scope.dir, FOLDER)
      const address = await startThrowaway(request, scope, '_redis', own)
      await seed(address)
      await saveSeed(address.url, own)
      await scope.end(['_redis'])
      for (const file of [SEED_FILE, LIFETIMES_FILE]) renameSync(join(own, file), join(privateDir(dir, FOLDER), file))
      return {}
    },
  }
}
