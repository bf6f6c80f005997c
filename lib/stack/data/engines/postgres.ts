import { join } from 'node:path'
import type { PostgresAddress } from '../../../stores/postgres/address.ts'
import { withSnapshot } from '../../../stores/snapshots/snapshot.ts'
import { removeTree } from '../../../home/paths.ts'
import { isThrowaway } from '../opening.ts'
import type { Engine } from './engine.ts'

/** The server is the one at `database.url`, which with `database.needs` is a service, or else a private cluster. */
export const postgres: Engine<PostgresAddress> = {
  migratesAlone: false,

  placeOf({ url, isolation }) {
    if (url) return `a ${isolation} on the server at database.url`
    return isolation === 'schema' ? 'a schema of a private Postgres cluster' : 'a private Postgres cluster'
  },

  async prepare(order) {
    const { project, database } = order.job
    if (database.url) {
      const { serverUrl, templateBuilder } = await import('../../../stores/postgres/existing.ts')
      return withSnapshot(order, await templateBuilder(order, serverUrl(order.job)), () => {})
    }
    const { requireBinaries } = await import('../../../stores/postgres/binaries.ts')
    const { clusterBuilder } = await import('../../../stores/postgres/private.ts')
    const binaries = requireBinaries(project.worktree.root, database.version)
    return withSnapshot(order, clusterBuilder(order, binaries), () => {})
  },

  async open(opening) {
    if (opening.job.database.url) return (await import('../open-server.ts')).openOnServer(opening)
    if (isThrowaway(opening.stage)) return (await import('../open-throwaway.ts')).openThrowaway(opening)
    return (await import('../open-cluster.ts')).openCluster(opening)
  },

  async copy(order, site, source) {
    const { url, needs } = order.job.database
    const { fillFrom, fillOnExisting } = await import('../../../stores/postgres/fill.ts')
    if (needs.length > 0) {
      const { serviceSource } = await import('../service-source.ts')
      return fillFrom(order, source ?? (await serviceSource(order)), site)
    }
    if (url) {
      const { serverUrl } = await import('../../../stores/postgres/existing.ts')
      return fillOnExisting(order, serverUrl(order.job), site)
    }
    const { throwawaySource } = await import('../../../stores/postgres/private.ts')
    return fillFrom(order, await throwawaySource(order), site)
  },

  async resetter({ job, recipe }, address, folder) {
    const { PostgresReset } = await import('../../../stores/postgres/reset/reset.ts')
    const { runRecipe } = await import('../../../stores/postgres/steps.ts')
    // What the steps write beside the database is there already.
    const dir = join(folder, 'rebuild')
    return new PostgresReset(address, () => runRecipe(job, recipe, { address, dir }).finally(() => removeTree(dir)))
  },

  runStep: async (job, step, target) => (await import('../../../stores/postgres/steps.ts')).runStep(job, step, target),

  hasCommitted: async (address, id) => (await import('../../../stores/postgres/apply.ts')).hasCommitted(address, id),

  withClient: async ({ url }, work) => (await import('../../../stores/postgres/connect.ts')).withClient(url, work),
}
