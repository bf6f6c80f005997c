import { join } from 'node:path'
import { removeTree } from '../../home/paths.ts'
import { databaseName } from '../database-name.ts'
import { copyTree } from '../copy-tree.ts'
import { withBlankSnapshot, type Builder, type Snapshot } from '../snapshots/snapshot.ts'
import type { CopyRequest } from '../store.ts'
import { addressOn } from './address.ts'
import { nameOf, requirePrograms } from './programs.ts'
import { initialize, startThrowaway, type Server } from './server.ts'
import { optionsOf, ownSettings } from './settings.ts'

/** The folder of a server, in a snapshot and in a runtime directory. */
export const SERVER_FOLDER = 'mysql'

export interface Details {
  /** The name of the server's first database. */
  database: string
}

/** The settings that decide the form of a new server's files. */
const OF_FILES = /^(loose_)?(lower_case_table_names|innodb_(page_size|undo_tablespaces|data_file_path))$/

/** A server that is one of a stack's services keeps no snapshots. */
export async function builderOf(request: CopyRequest): Promise<Builder<object> | undefined> {
  const { project, database } = request
  if (database.needs.length > 0) return undefined
  if (database.url) return (await import('./existing.ts')).templateBuilder(request)
  const { programs } = serverIn('', request)
  const name = databaseName(request)
  const locales = project.databases.map(({ locale }) => locale)
  return {
    version: [nameOf(programs), optionsOf(programs, database), locales, { name }],
    async build({ dir, scope, seed }) {
      request.progress.waiting(`a new ${programs.product} server`)
      const server = await withBlankServer(request, (blank) => copyServer(request, blank, dir))
      const url = await startThrowaway(scope, '_mysql', server, 'clean')
      const { createDatabase, gatherStatistics } = await import('./databases.ts')
      const address = addressOn(url, name)
      await createDatabase(request, address)
      await seed(address)
      await gatherStatistics(url)
      await scope.end(['_mysql'])
      return { database: name } satisfies Details
    },
  }
}

/** Runs `use` on the snapshot of a server with no databases, which takes longer to make than a small seed. */
export function withBlankServer<T>(
  request: CopyRequest,
  use: (snapshot: Snapshot<object>) => T | Promise<T>,
): Promise<T> {
  const { programs } = serverIn('', request)
  const settings = Object.entries(ownSettings(request.database)).filter(([name]) => OF_FILES.test(name))
  const database = { ...request.database, settings: Object.fromEntries(settings) }
  const builder: Builder<object> = {
    version: [nameOf(programs), optionsOf(programs, database)],
    async build({ dir, scope }) {
      await initialize(scope, { programs, database, dir: join(dir, SERVER_FOLDER) })
      return {}
    },
  }
  return withBlankSnapshot(request, builder, use)
}

/** Replaces the server in `parent` with the snapshot's. */
export function copyServer(request: CopyRequest, snapshot: Snapshot<object>, parent: string): Server {
  const server = serverIn(parent, request)
  removeTree(server.dir)
  copyTree(join(snapshot.dir, SERVER_FOLDER, 'data'), join(server.dir, 'data'))
  return server
}

function serverIn(parent: string, { project, database }: CopyRequest): Server {
  return { programs: requirePrograms(project.worktree.root, database), database, dir: join(parent, SERVER_FOLDER) }
}
