import { join } from 'node:path'
import { escapeIdentifier, escapeLiteral } from 'pg'
import type { Project } from '../../config/project.ts'
import { removeTree } from '../../home/paths.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { withLock } from '../../ownership/lock.ts'
import { slug } from '../../worktree/identity.ts'
import { addressOn } from './address.ts'
import { copyTree } from '../copy-tree.ts'
import { keyOf } from '../digests.ts'
import { withSnapshot, type Builder, type Order } from '../snapshots/snapshot.ts'
import type { Recipe } from '../steps/recipe.ts'
import { requireBinaries, type Binaries } from './binaries.ts'
import { ACCOUNT, clusterUrl, initCluster, newPassword, startThrowaway } from './cluster.ts'
import { administer } from './connect.ts'
import { releaseSegment } from './segment.ts'
import { runRecipe } from './steps.ts'
import { seal, type Template } from './templates.ts'

/** A copy of a snapshot's cluster. Until `changePassword`, it has the same password as every other. */
export interface ClusterFacts {
  password: string
  database: string
}

/** A seed on a server that this command may fill with clones, or with schemas. */
export interface Source {
  template: Template
  dataDir?: string
}

const BLANK: Recipe = { migrations: [], steps: [], key: 'blank', reusable: true }

/** Copies the seed's cluster to `dir`, and its files to `dataDir`. A stack with only a schema starts from no seed. */
export function copyCluster(order: Order, binaries: Binaries, dir: string, dataDir: string): Promise<ClusterFacts> {
  const wanted = clusterOrder(order)
  return withSnapshot(wanted, clusterBuilder(wanted, binaries), (snapshot) => {
    removeTree(dir)
    copyTree(join(snapshot.dir, 'postgres'), dir, ACCOUNT)
    copyTree(snapshot.dataDir, dataDir)
    return snapshot.facts
  })
}

export function clusterBuilder(order: Order, binaries: Binaries): Builder<ClusterFacts> {
  const { job, recipe } = order
  const database = databaseName(job.project)
  return {
    engine: ['postgres', binaries.version, binaries.source, database],
    async build(draft, scope) {
      const dir = join(draft, 'postgres')
      job.progress.waiting('a new Postgres cluster')
      const password = await newCluster(order, binaries, dir)
      const server = clusterUrl(await startThrowaway(scope, 'postgres', binaries, dir), password)
      if (database !== 'postgres')
        await administer(server, (client) => client.query(`CREATE DATABASE ${escapeIdentifier(database)}`))
      const address = addressOn(server, database)
      await runRecipe(job, recipe, { address, dir: draft })
      // Or every copy would have the statistics to gather and the hint bits to write.
      await administer(address.url, (client) => client.query('VACUUM (ANALYZE)'))
      await scope.end(['postgres'])
      return { password, database }
    },
  }
}

/** initdb is most of a small seed's build, so its result is a snapshot too. Returns the password. */
function newCluster(order: Order, binaries: Binaries, dir: string): Promise<string> {
  const builder: Builder<{ password: string }> = {
    engine: ['initdb', binaries.version, binaries.source],
    async build(draft, scope) {
      const password = newPassword()
      await initCluster(scope, binaries, join(draft, 'postgres'), password)
      return { password }
    },
  }
  return withSnapshot({ ...order, recipe: BLANK }, builder, (snapshot) => {
    copyTree(join(snapshot.dir, 'postgres'), dir, ACCOUNT)
    return snapshot.facts.password
  })
}

/** With a password of its own, a cluster can't be mistaken for another that once had its port. */
export async function changePassword(port: number, from: string, to: string): Promise<void> {
  await administer(clusterUrl(port, from), (client) =>
    client.query(`ALTER ROLE postgres PASSWORD ${escapeLiteral(to)}`),
  )
}

/** The host's throwaway cluster for a seed. Whichever process asks first starts it, and it ends with the host. */
export function throwawaySource(order: Order): Promise<Source> {
  const { project, database, progress } = order.job
  const binaries = requireBinaries(project.worktree.root, database.version)
  const host = order.host()
  const name = `_postgres-${keyOf([clusterOrder(order).recipe.key, binaries.dir, databaseName(project)])}`
  const dir = join(host.dir, name)
  const waiting = (): void => progress.waiting('Postgres')
  return withLock(`${dir}.turn`, waiting, async () => {
    const running = readRecord<Source>(`${dir}.json`, ['template'])
    if (running && (await acceptingAddress(Number(new URL(running.template.server).port)))) return running
    // What is left of one that crashed, or whose starter did.
    await host.end([name])
    const [cluster, dataDir] = [join(dir, 'postgres'), join(dir, 'data')]
    releaseSegment({ cluster })
    const facts = await copyCluster(order, binaries, cluster, dataDir)
    waiting()
    const port = await startThrowaway(host, name, binaries, cluster)
    const password = newPassword()
    const template = { server: clusterUrl(port, password), name: 'harness_seed', throwaway: true }
    await administer(clusterUrl(port, facts.password, 'template1'), async (client) => {
      await client.query(`ALTER ROLE postgres PASSWORD ${escapeLiteral(password)}`)
      await seal(client, facts.database)
      await client.query(`ALTER DATABASE ${escapeIdentifier(facts.database)} RENAME TO ${template.name}`)
      if (facts.database === 'postgres') await client.query('CREATE DATABASE postgres TEMPLATE template0')
    })
    writeRecord(`${dir}.json`, { template, dataDir } satisfies Source)
    return { template, dataDir }
  })
}

function clusterOrder(order: Order): Order {
  return order.job.database.isolation === 'database' ? order : { ...order, recipe: BLANK }
}

function databaseName({ database, name }: Project): string {
  return database?.name ?? (slug(name).replaceAll('-', '_').slice(0, 63) || 'app')
}
