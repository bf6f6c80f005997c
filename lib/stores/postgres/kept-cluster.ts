import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import type { CopyRequest, Keeper } from '../store.ts'
import { newPassword } from '../throwaway.ts'
import type { PostgresAddress } from './address.ts'
import { findBinaries, installCommand, requireBinaries, type Binaries } from './binaries.ts'
import { checkLaunch, clusterUrl, READY_LINE, serverLaunch, START_HINTS } from './cluster.ts'
import { clearAfterCrash, recordSegment } from './segment.ts'
import { CLUSTER_FOLDER, copyCluster, withBlankCluster, type Login } from './snapshot.ts'

interface Details {
  cluster: Login & { major: number }
  /** Of the schema, with `isolation: schema`. */
  name: string
  /** The password that the cluster was copied with. */
  firstPassword?: string
}

/** A stack's own cluster, which the supervisor runs like a service. */
export const keeper: Keeper<PostgresAddress, Details> = {
  async create(request, snapshot) {
    const { project, database, name, runtimeDir } = request
    const binaries = requireBinaries(project.worktree.root, database)
    const login = snapshot
      ? copyCluster(snapshot, runtimeDir)
      : await withBlankCluster(request, (blank) => copyCluster(blank, runtimeDir))
    const cluster = { database: login.database, password: newPassword(), major: binaries.major }
    return { details: { cluster, name, firstPassword: login.password }, stage: snapshot ? 'copied' : 'empty' }
  },

  async finish(request, address, details) {
    const { cluster, name } = details
    await setPassword(address, details)
    const server = clusterUrl(Number(new URL(address.url).port), cluster.password, cluster.database)
    if (address.schema) await (await import('./copies.ts')).makeEmpty({ ...request, name }, server)
  },

  withNewPassword: ({ cluster, name }) => ({
    cluster: { ...cluster, password: newPassword() },
    name,
    firstPassword: cluster.password,
  }),
  async setPassword(_request, address, details) {
    await setPassword(address, details)
    return { ...details, firstPassword: undefined }
  },

  async exists({ database: { key, version } }, { cluster: { major } }) {
    if (version === undefined || version === major) return true
    throw new HarnessError({
      code: 'config',
      message: `This worktree's data was written by Postgres ${major}, but ${key}.version is ${version}`,
      hint: 'Change that back, or to replace the data, run harness reset',
    })
  },

  async locate(request, { cluster, name }, { owner, port }) {
    const dir = join(request.runtimeDir, CLUSTER_FOLDER)
    const binaries = binariesOfData(request, cluster.major)
    const launch = serverLaunch(binaries, dir, port, request.database.settings)
    await clearAfterCrash(dir)
    recordSegment(request.owner.dir, owner, {
      cluster: dir,
      check: checkLaunch(binaries, dir, request.database.settings),
    })
    const url = clusterUrl(port, cluster.password, cluster.database)
    const address =
      request.database.isolation === 'schema' ? (await import('./schemas.ts')).schemaAddress(url, name) : { url }
    // The port accepts connections, and then refuses them, while Postgres recovers from a crash.
    return { address, server: { launch, readyLine: READY_LINE, hints: START_HINTS } }
  },
}

/** With a password of its own, a cluster can't be mistaken for another that once had its port. */
async function setPassword({ url }: PostgresAddress, { cluster, firstPassword = '' }: Details): Promise<void> {
  const { administer } = await import('./connect.ts')
  // The first password is refused if an earlier attempt got this far.
  await administer(clusterUrl(Number(new URL(url).port), firstPassword), (client) =>
    client.query(`ALTER ROLE postgres PASSWORD ${client.escapeLiteral(cluster.password)}`),
  ).catch(expecting(['sign-in-refused']))
}

function binariesOfData({ project, database }: CopyRequest, major: number): Binaries {
  const binaries = findBinaries(project.worktree.root, { ...database, version: major })
  if (binaries) return binaries
  if (database.bin) return requireBinaries(project.worktree.root, { ...database, version: major })
  throw new HarnessError({
    code: 'no-postgres',
    message: `This worktree's data was written by Postgres ${major}, which is no longer installed`,
    hint: `harness reset would replace the data. To keep it, run ${installCommand(major)}`,
  })
}
