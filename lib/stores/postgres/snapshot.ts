import { join } from 'node:path'
import { removeTree } from '../../home/paths.ts'
import { databaseName } from '../database-name.ts'
import { copyTree } from '../copy-tree.ts'
import { withBlankSnapshot, type Builder, type Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { newPassword } from '../throwaway.ts'
import { ACCOUNT } from './account.ts'
import { addressOn } from './address.ts'
import { requireBinaries, type Binaries } from './binaries.ts'
import { clusterUrl, initCluster, LOCALE, startThrowaway } from './cluster.ts'

/** The folder of a cluster, in a snapshot and in a runtime directory. */
export const CLUSTER_FOLDER = 'postgres'

const SEEDED = `SELECT datname AS name FROM pg_database
  WHERE datallowconn AND NOT datistemplate AND (datname <> 'postgres' OR datname = $1)`

/** The way into a snapshot's cluster. Every copy starts with this password, and has to change it. */
export interface Login {
  password: string
  database: string
}

/** A server that is one of a stack's services keeps no snapshots, and Postgres can't clone a schema. */
export async function builderOf(request: CopyRequest): Promise<Builder<object> | undefined> {
  const { url, needs, isolation } = request.database
  if (needs.length > 0 || isolation === 'schema') return undefined
  if (!url) return clusterBuilder(request)
  const { serverUrl, templateBuilder } = await import('./existing.ts')
  return templateBuilder(request, serverUrl(request))
}

/** Runs `use` on the snapshot of a cluster with an empty database. */
export function withBlankCluster<T>(
  request: CopyRequest,
  use: (snapshot: Snapshot<object>) => T | Promise<T>,
): Promise<T> {
  return withBlankSnapshot(request, clusterBuilder(request), use)
}

export function copyCluster({ dir, details }: Snapshot<object>, runtimeDir: string): Login {
  removeTree(join(runtimeDir, CLUSTER_FOLDER))
  copyTree(join(dir, CLUSTER_FOLDER), join(runtimeDir, CLUSTER_FOLDER), ACCOUNT)
  return details as Login
}

function clusterBuilder(request: CopyRequest): Builder<Login> {
  const binaries = requireBinaries(request.project.worktree.root, request.database)
  const database = databaseName(request)
  const { settings, locale } = request.database
  return {
    version: ['postgres', binaries.version, binaries.source, LOCALE, ACCOUNT, database, settings, locale],
    async build({ dir, scope, seed }) {
      const cluster = join(dir, CLUSTER_FOLDER)
      request.progress.waiting('a new Postgres cluster')
      const password = await newCluster(request, binaries, cluster)
      const server = clusterUrl(await startThrowaway(scope, '_postgres', binaries, cluster, settings), password)
      const [{ administer }, { createFirst }] = await Promise.all([import('./connect.ts'), import('./templates.ts')])
      const address = addressOn(server, database)
      await createFirst(request.database, address.url)
      await seed(address)
      const { rows } = await administer(server, (client) => client.query<{ name: string }>(SEEDED, [database]))
      // Otherwise every copy would have to gather the statistics and write the hint bits.
      for (const { name } of rows)
        await administer(addressOn(server, name).url, (client) => client.query('VACUUM (ANALYZE)'))
      await scope.end(['_postgres'])
      return { password, database }
    },
  }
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
  return withBlankSnapshot(request, builder, ({ dir, details }) => {
    copyTree(join(dir, CLUSTER_FOLDER), cluster, ACCOUNT)
    return details.password
  })
}
