import { join } from 'node:path'
import { escapeIdentifier, escapeLiteral } from 'pg'
import type { Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { newPassword, serverOnHost } from '../throwaway.ts'
import { requireBinaries } from './binaries.ts'
import { clusterUrl, startThrowaway } from './cluster.ts'
import { administer } from './connect.ts'
import { releaseSegment } from './segment.ts'
import { CLUSTER_FOLDER, copyCluster } from './snapshot.ts'
import { seal, type Template } from './templates.ts'

/** A template on the host's throwaway cluster for a snapshot: that of its first database, or of a guest. */
export async function throwawayTemplate(
  request: CopyRequest,
  snapshot: Snapshot<object>,
  guest?: string,
): Promise<Template> {
  const server = await serverOnHost(request, snapshot, 'Postgres', (name) => start(request, snapshot, name))
  return { server, name: templateName(guest ? snapshot.guests.indexOf(guest) + 1 : 0), throwaway: true }
}

/** Returns the server's URL. */
async function start(request: CopyRequest, snapshot: Snapshot<object>, name: string): Promise<string> {
  const host = request.host()
  const cluster = join(host.dir, name, CLUSTER_FOLDER)
  await releaseSegment({ cluster })
  const login = copyCluster(snapshot, join(host.dir, name))
  const binaries = requireBinaries(request.project.worktree.root, request.database)
  const port = await startThrowaway(host, name, binaries, cluster, request.database.settings)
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
