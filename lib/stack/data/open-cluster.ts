import { join } from 'node:path'
import type { PostgresAddress } from '../../stores/postgres/address.ts'
import { findBinaries, installCommand, requireBinaries, type Binaries } from '../../stores/postgres/binaries.ts'
import { clusterUrl, newPassword, READY_LINE, serverLaunch } from '../../stores/postgres/cluster.ts'
import { clearAfterCrash, recordSegment } from '../../stores/postgres/segment.ts'
import { HarnessError } from '../../errors/error.ts'
import { DATABASE_SERVICE } from '../../supervisor/plan.ts'
import { CLUSTER_FOLDER } from './data-record.ts'
import { isReady, stopServices, type Opened, type Opening } from './opening.ts'

/** A kept stack's own cluster, which is one of its services. */
export async function openCluster(opening: Opening): Promise<Opened> {
  const { stage, job, site, data } = opening
  const port = stage.record.ports.numbers[DATABASE_SERVICE] ?? 0
  const addressOf = async (url: string): Promise<PostgresAddress> =>
    job.database.isolation === 'schema'
      ? (await import('../../stores/postgres/schemas.ts')).schemaAddress(url, data?.name ?? site.name)
      : { engine: 'postgres', url }
  if (data?.cluster) {
    const { cluster, name } = data
    const { version = cluster.major } = job.database
    if (version !== cluster.major) {
      throw new HarnessError({
        code: 'config',
        message: `This worktree's data was written by Postgres ${cluster.major}, but database.version is ${version}`,
        hint: 'Change that back, or to replace the data, run harness reset',
      })
    }
    if (!isReady(stage, DATABASE_SERVICE))
      await start(opening, binariesOfData(job.project.worktree.root, version), port)
    return { address: await addressOf(clusterUrl(port, cluster.password, cluster.database)), cluster, name }
  }

  const order = opening.seeding()
  const binaries = requireBinaries(job.project.worktree.root, job.database.version)
  const { changePassword, copyCluster } = await import('../../stores/postgres/private.ts')
  if (isReady(stage, DATABASE_SERVICE)) await stopServices(stage, [DATABASE_SERVICE])
  const copied = await copyCluster(order, binaries, join(site.runtimeDir, CLUSTER_FOLDER), site.dataDir)
  await start(opening, binaries, port)
  const cluster = { database: copied.database, password: newPassword(), major: binaries.major }
  await changePassword(port, copied.password, cluster.password)
  const url = clusterUrl(port, cluster.password, cluster.database)
  if (job.database.isolation === 'schema')
    await (await import('../../stores/postgres/fill.ts')).fillInPlace(order, url, site)
  return { address: await addressOf(url), cluster, name: site.name }
}

async function start({ stage, site }: Opening, binaries: Binaries, port: number): Promise<void> {
  const dir = join(site.runtimeDir, CLUSTER_FOLDER)
  await clearAfterCrash(dir)
  recordSegment(stage.plan.dir, stage.link.owner, dir)
  stage.plan.internal = [
    {
      kind: 'internal',
      name: DATABASE_SERVICE,
      launch: serverLaunch(binaries, dir, port),
      // The port accepts connections, and then refuses them, while it recovers from a crash.
      ready: { kind: 'log', pattern: READY_LINE },
      readyTimeout: 600,
      needs: [],
      restart: 'never',
    },
  ]
  await stage.start([DATABASE_SERVICE])
}

function binariesOfData(root: string, major: number): Binaries {
  const binaries = findBinaries(root, major)
  if (binaries) return binaries
  throw new HarnessError({
    code: 'no-postgres',
    message: `This worktree's data was written by Postgres ${major}, which is no longer installed`,
    hint: `harness reset would replace the data. To keep it, run ${installCommand(major)}`,
  })
}
