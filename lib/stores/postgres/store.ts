import { databaseName } from '../database-name.ts'
import type { DatabaseStore } from '../store.ts'
import { addressOn, variablesOf } from './address.ts'
import { requireBinaries } from './binaries.ts'
import type { ServerCopy } from './copies.ts'

// Starting a kept cluster needs no driver, so the modules that load it are imported where they are used.

export const store: DatabaseStore<ServerCopy> = {
  variablesOf,
  builderOf: async (request) => (await import('./snapshot.ts')).builderOf(request),
  copy: async (...args) => (await import('./copies.ts')).copy(...args),
  makeEmpty: async (request) => (await import('./copies.ts')).emptyCopy(request),
  clone: async (request) => (await import('./copies.ts')).cloneOnService(request),
  complete: async (...args) => (await import('./copies.ts')).complete(...args),
  guests: {
    nameOf: databaseName,
    addressOf: ({ name, first }) => addressOn(first.url, name),
    create: async (request, { url }) => (await import('./templates.ts')).createGuest(request.database, url),
  },
  drop: async (address, ownerDir) => (await import('./copies.ts')).dropCopy(address, ownerDir),
  keeperOf: async (database) =>
    database.url
      ? (await import('./kept-on-server.ts')).keeperOf(database)
      : (await import('./kept-cluster.ts')).keeper,
  hasCommitted: async (address, id) => (await import('./apply.ts')).hasCommitted(address, id),
  endStatements: async (address) => (await import('./program.ts')).endStatements(address),
  schemaOf: async (address) => (await import('./contents.ts')).schemaOf(address),
  dump: async (...args) => (await import('./contents.ts')).dump(...args),
  watch: async (_files, address) => (address ? [await (await import('./contents.ts')).watch(address)] : []),
  withClient: async ({ url }, work) => (await import('./connect.ts')).withClient(url, work),
  resetterOf: async ({ owner }, address) => new (await import('./reset/reset.ts')).PostgresReset(address, owner.dir),

  async runStep(request, step, target) {
    if (step.kind === 'sql') return (await import('./apply.ts')).runFile(request, step, target)
    const run = async (): Promise<void> => (await import('./program.ts')).runWatched(request, step, target)
    return target.address.schema ? (await import('./schemas.ts')).keptInside(target.address, step.name, run) : run()
  },

  findPrograms(root, database) {
    const binaries = database.url ? undefined : requireBinaries(root, database)
    return binaries && `Postgres ${binaries.version} in ${binaries.dir}`
  },
}
