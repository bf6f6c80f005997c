import type { Database, Project } from '../../config/project.ts'
import { administer } from '../../stores/postgres/connect.ts'
import { serverUrl } from '../../stores/postgres/existing.ts'
import type { Source } from '../../stores/postgres/private.ts'
import { seal } from '../../stores/postgres/templates.ts'
import type { Order } from '../../stores/snapshots/snapshot.ts'
import type { Progress } from '../../errors/progress.ts'
import type { Scope } from '../../ownership/scope.ts'
import { TemporaryStack } from '../temporary.ts'
import { ownHost } from './host.ts'
import { jobOf } from './order.ts'

const started = new WeakMap<Scope, Map<string, Promise<Source>>>()

/**
 * With `database.needs`, throwaway databases live on the server of a temporary stack that runs nothing else, and
 * whose own database is their template. The order's host must be this process's own, with which that stack ends.
 */
export function serviceSource({ job, recipe, host }: Order): Promise<Source> {
  const sources = started.get(host()) ?? new Map<string, Promise<Source>>()
  started.set(host(), sources)
  const key = JSON.stringify([recipe.key, job.project.worktree.id, job.project.mode])
  const source = sources.get(key) ?? start(job.project, job.database, job.seed?.name, job.progress)
  sources.set(key, source)
  source.catch(() => sources.delete(key))
  return source
}

async function start(
  project: Project,
  database: Database,
  seed: string | undefined,
  progress: Progress,
): Promise<Source> {
  const stack = await TemporaryStack.start(project, { seed, services: [] }, progress)
  ownHost().atEnd(() => stack.stop())
  const server = serverUrl(jobOf(() => stack.record, database, progress))
  const name = stack.record.plan.databaseVariables.PGDATABASE ?? ''
  if (database.isolation === 'database') await administer(server, (client) => seal(client, name))
  return { template: { server, name } }
}
