import { join } from 'node:path'
import { escapeIdentifier, escapeLiteral } from 'pg'
import { readRecord, writeRecord } from '../../home/records.ts'
import { withLock } from '../../ownership/lock.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { keyOf } from '../../worktree/digests.ts'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { requireBinaries } from './binaries.ts'
import { clusterUrl, newPassword, startThrowaway } from './cluster.ts'
import { administer } from './connect.ts'
import { releaseSegment } from './segment.ts'
import { CLUSTER_FOLDER, copyCluster } from './snapshot.ts'
import { seal, type Template } from './templates.ts'

/**
 * A template on the host's throwaway cluster for a snapshot: that of its first database, or of a guest. Whichever
 * process asks first starts the cluster, and it ends with the host, even if the snapshot has been replaced by then.
 */
export async function throwawayTemplate(
  request: CopyRequest,
  snapshot: Snapshot<object>,
  guest?: string,
): Promise<Template> {
  const name = `_postgres-${keyOf([snapshot.dir, snapshot.built])}`
  const path = join(request.host().dir, name)
  const waiting = (): void => request.progress.waiting('Postgres')
  const server = await withLock(`${path}.turn`, waiting, async () => {
    const running = readRecord<{ server: string }>(`${path}.json`, ['server'])?.server
    if (running && (await acceptingAddress(Number(new URL(running).port)))) return running
    const started = await start(request, snapshot, name)
    writeRecord(`${path}.json`, { server: started })
    return started
  })
  return { server, name: templateName(guest ? snapshot.guests.indexOf(guest) + 1 : 0), throwaway: true }
}

/** Returns the server's URL. */
async function start(request: CopyRequest, snapshot: Snapshot<object>, name: string): Promise<string> {
  const host = request.host()
  const cluster = join(host.dir, name, CLUSTER_FOLDER)
  // An earlier cluster of this name may have crashed, or lost the process that was starting it.
  await host.end([name])
  await releaseSegment({ cluster })
  const login = copyCluster(snapshot, join(host.dir, name))
  request.progress.waiting('Postgres')
  const binaries = requireBinaries(request.project.worktree.root, request.database.version)
  const port = await startThrowaway(host, name, binaries, cluster)
  const password = newPassword()
  const databases = [login.database, ...snapshot.guests]
  await administer(clusterUrl(port, login.password, 'template1'), async (client) => {
    await client.query(`ALTER ROLE postgres PASSWORD ${escapeLiteral(password)}`)
    for (const [index, database] of databases.entries()) {
      await seal(client, database)
      await client.query(`ALTER DATABASE ${escapeIdentifier(database)} RENAME TO ${templateName(index)}`)
    }
    if (databases.includes('postgres')) await client.query('CREATE DATABASE postgres TEMPLATE template0')
  })
  return clusterUrl(port, password)
}

function templateName(index: number): string {
  return index === 0 ? 'harness_seed' : `harness_seed_${index}`
}
