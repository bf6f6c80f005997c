import { dirname, join } from 'node:path'
import { packageRoot } from '../../installation.ts'
import { CLIENTS } from '../../process/shell.ts'
import { databaseName } from '../database-name.ts'
import type { DatabaseStore } from '../store.ts'
import { addressOn, variablesOf } from './address.ts'
import type { ServerCopy } from './copies.ts'
import { withoutComments } from './dialect.ts'
import { nameOf, requirePrograms } from './programs.ts'

// Starting a kept server needs no driver, so the modules that load it are imported where they are used.

export const store: DatabaseStore<ServerCopy> = {
  variablesOf: (address) => ({ ...variablesOf(address), [CLIENTS]: join(packageRoot, 'bin/mysql') }),
  builderOf: async (request) => (await import('./snapshot.ts')).builderOf(request),
  copy: async (...args) => (await import('./copies.ts')).copy(...args),
  makeEmpty: async (request) => (await import('./copies.ts')).emptyCopy(request),
  clone: async (request) => (await import('./copies.ts')).cloneOnService(request),
  complete: async (...args) => (await import('./copies.ts')).complete(...args),
  guests: {
    nameOf: databaseName,
    addressOf: ({ name, first }) => addressOn(first.url, name),
    create: async (...args) => (await import('./databases.ts')).createDatabase(...args),
  },
  drop: async (...args) => (await import('./copies.ts')).dropCopy(...args),
  keeperOf: async ({ url }) => (await (url ? import('./kept-on-server.ts') : import('./kept-server.ts'))).keeper,
  withoutComments,
  hasCommitted: async (address, id) => (await import('./apply.ts')).hasCommitted(address, id),
  endStatements: async (address) => (await import('./apply.ts')).endStatements(address),
  schemaOf: async (address) => (await import('./contents.ts')).schemaOf(address),
  dump: async (...args) => (await import('./contents.ts')).dump(...args),
  watch: async (_files, address) => (address ? [await (await import('./contents.ts')).watch(address)] : []),
  withClient: async ({ url }, work) => (await import('./connect.ts')).withClient(url, work),
  resetterOf: async (_request, address) => new (await import('./reset/reset.ts')).MysqlReset(address),

  async runStep(request, step, target) {
    if (step.kind === 'sql') return (await import('./apply.ts')).runFile(request, step, target)
    await (await import('../steps/program.ts')).runProgram(request, step, target).catch(async (error) => {
      // The step's own error says more, also when the server has gone.
      await Promise.allSettled([import('./apply.ts').then(({ endStatements }) => endStatements(target.address, 2))])
      throw error
    })
  },

  findPrograms(root, database) {
    const programs = database.url ? undefined : requirePrograms(root, database)
    return programs && `${nameOf(programs)} in ${dirname(programs.server)}`
  },
}
