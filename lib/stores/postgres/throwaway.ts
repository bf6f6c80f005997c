import { join } from 'node:path'
import { escapeIdentifier, escapeLiteral } from 'pg'
import { readRecord, writeRecord } from '../../home/records.ts'
import { withLock } from '../../ownership/lock.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { keyOf } from '../../worktree/digests.ts'
import type { BlankRequest } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { requireBinaries, type Binaries } from './binaries.ts'
import { clusterUrl, newPassword, startThrowaway } from './cluster.ts'
import { administer } from './connect.ts'
import { releaseSegment } from './segment.ts'
import { CLUSTER_FOLDER, copyCluster, databaseName } from './snapshot.ts'
import { seal, type Template } from './templates.ts'

/** A seed on a server, to clone. */
export interface Source {
  template: Template
  /** The seed's files. */
  dataDir?: string
  expires?: number
}

/**
 * The host's throwaway cluster for a seed, or `undefined` if the seed has no snapshot. Whichever process asks first
 * starts it, and it ends with the host.
 */
export function throwawayCluster(request: BlankRequest): Promise<Source>
export function throwawayCluster(request: CopyRequest): Promise<Source | undefined>
export async function throwawayCluster(request: CopyRequest): Promise<Source | undefined> {
  const binaries = requireBinaries(request.project.worktree.root, request.database.version)
  const key = keyOf([(await request.recipe()).key, binaries.dir, databaseName(request)])
  const { dir } = request.host()
  const waiting = (): void => request.progress.waiting('Postgres')
  return withLock(join(dir, `_postgres-${key}.turn`), waiting, async () => {
    // A cluster whose seed has grown too old keeps serving the copies that it has. New ones come from the next.
    for (let number = 1; ; number++) {
      const name = `_postgres-${key}-${number}`
      const running = readRecord<Source>(join(dir, `${name}.json`), ['template'])
      if (Date.now() >= (running?.expires ?? Infinity)) continue
      if (running && (await acceptingAddress(Number(new URL(running.template.server).port)))) return running
      const started = await start(request, binaries, name)
      if (started) writeRecord(join(dir, `${name}.json`), started)
      return started
    }
  })
}

async function start(request: CopyRequest, binaries: Binaries, name: string): Promise<Source | undefined> {
  const host = request.host()
  const runtimeDir = join(host.dir, name)
  const [cluster, dataDir] = [join(runtimeDir, CLUSTER_FOLDER), join(runtimeDir, 'data')]
  // An earlier cluster of this name may have crashed, or lost the process that was starting it.
  await host.end([name])
  await releaseSegment({ cluster })
  const copied = await copyCluster(request, binaries, { runtimeDir, dataDir })
  if (!copied) return undefined
  request.progress.waiting('Postgres')
  const port = await startThrowaway(host, name, binaries, cluster)
  const password = newPassword()
  const template = { server: clusterUrl(port, password), name: 'harness_seed', throwaway: true }
  await administer(clusterUrl(port, copied.password, 'template1'), async (client) => {
    await client.query(`ALTER ROLE postgres PASSWORD ${escapeLiteral(password)}`)
    await seal(client, copied.database)
    await client.query(`ALTER DATABASE ${escapeIdentifier(copied.database)} RENAME TO ${template.name}`)
    if (copied.database === 'postgres') await client.query('CREATE DATABASE postgres TEMPLATE template0')
  })
  return { template, dataDir, expires: copied.expires }
}
