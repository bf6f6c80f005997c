import { join } from 'node:path'
import { removeTree } from '../../home/paths.ts'
import { slug } from '../../worktree/identity.ts'
import { copyTree } from '../copy-tree.ts'
import { blank, withSnapshot, type Builder, type FromSnapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { ACCOUNT } from './account.ts'
import { addressOn } from './address.ts'
import type { Binaries } from './binaries.ts'
import { clusterUrl, initCluster, LOCALE, newPassword, startThrowaway } from './cluster.ts'

/** The folder of a cluster, in a snapshot and in a runtime directory. */
export const CLUSTER_FOLDER = 'postgres'

/** The way into a snapshot's cluster. Every copy starts with this password, and has to change it. */
export interface Login {
  password: string
  database: string
}

/** Copies the seed's cluster and files into those folders. */
export function copyCluster<Request extends CopyRequest>(
  request: Request,
  binaries: Binaries,
  { runtimeDir, dataDir }: Pick<CopyRequest, 'runtimeDir' | 'dataDir'>,
): Promise<FromSnapshot<Request, Login & { expires: number | undefined }>> {
  return withSnapshot(request, clusterBuilder(request, binaries), ({ dir, details, expires, dataDir: files }) => {
    removeTree(join(runtimeDir, CLUSTER_FOLDER))
    copyTree(join(dir, CLUSTER_FOLDER), join(runtimeDir, CLUSTER_FOLDER), ACCOUNT)
    copyTree(files, dataDir)
    return { ...details, expires }
  })
}

export function clusterBuilder(request: CopyRequest, binaries: Binaries): Builder<Login> {
  const database = databaseName(request)
  return {
    version: ['postgres', binaries.version, binaries.source, LOCALE, ACCOUNT, database],
    async build({ dir, scope, seed }) {
      const cluster = join(dir, CLUSTER_FOLDER)
      request.progress.waiting('a new Postgres cluster')
      const password = await newCluster(request, binaries, cluster)
      const server = clusterUrl(await startThrowaway(scope, 'postgres', binaries, cluster), password)
      const { administer } = await import('./connect.ts')
      if (database !== 'postgres')
        await administer(server, (client) => client.query(`CREATE DATABASE ${client.escapeIdentifier(database)}`))
      const address = addressOn(server, database)
      await seed(address)
      // Otherwise every copy would have to gather the statistics and write the hint bits.
      await administer(address.url, (client) => client.query('VACUUM (ANALYZE)'))
      await scope.end(['postgres'])
      return { password, database }
    },
  }
}

export function databaseName({ database, project }: CopyRequest): string {
  return database.name ?? (slug(project.name).replaceAll('-', '_').slice(0, 63) || 'app')
}

/** initdb is most of a small seed's build, so its result is a snapshot too. Returns the password. */
function newCluster(request: CopyRequest, binaries: Binaries, cluster: string): Promise<string> {
  const builder: Builder<{ password: string }> = {
    version: ['initdb', binaries.version, binaries.source, LOCALE, ACCOUNT],
    async build({ dir, scope }) {
      const password = newPassword()
      await initCluster(scope, binaries, join(dir, CLUSTER_FOLDER), password)
      return { password }
    },
  }
  return withSnapshot(blank(request), builder, ({ dir, details }) => {
    copyTree(join(dir, CLUSTER_FOLDER), cluster, ACCOUNT)
    return details.password
  })
}
