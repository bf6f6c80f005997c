import { resolve } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { chooseSeed } from '../../config/choose.ts'
import { namesUsedBy } from '../../config/expand.ts'
import { databaseServicesOf } from '../../config/names.ts'
import type { Project } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { HarnessError } from '../../errors/error.ts'
import type { Progress } from '../../errors/progress.ts'
import { homePath } from '../../home/paths.ts'
import type { Scope } from '../../ownership/scope.ts'
import { openProject } from '../../setup/open-project.ts'
import { atEndOfOwnHost, holdHost, holdOwnHost, type Hold } from '../../stores/host.ts'
import { recipeOf } from '../../stores/steps/recipe.ts'
import { digestOf } from '../../worktree/digests.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import { Spares } from '../spares.ts'
import { dropAbandoned, TestDatabase, type TestDatabaseOptions } from './test-database.ts'

export interface DatabaseOptions {
  /** Default: the first in the config. */
  seed?: string
  /** Default: `local`. */
  mode?: string
  /** A folder in the worktree whose config to use. Default: the current one. */
  cwd?: string
}

type Sources = TestDatabaseOptions['sources']

const projects = new Map<string, { project: Project; stamp: string }>()
const pools = new WeakMap<Project, { asked: Set<string>; spares: Spares<TestDatabase> }>()
const sources = new WeakMap<Scope, Map<string, Promise<Sources>>>()

/** Tests ask again and again, so the project stays the same object until what it was read from changes. */
export async function resolveOptions(
  { seed, mode, cwd }: DatabaseOptions,
  progress: Progress,
): Promise<TestDatabaseOptions> {
  const worktree = findWorktree(cwd)
  const key = JSON.stringify([homePath(), worktree.id, worktree.root, mode])
  const earlier = projects.get(key)
  const isCurrent = earlier && earlier.stamp === stampOf(earlier.project)
  const project = isCurrent ? earlier.project : await openProject(worktree, mode, progress)
  const { databases, file } = project
  if (databases.length === 0) {
    const message = file ? `${file} has no database` : `There is no harness config in ${worktree.root}`
    const hint = file ? 'Add one, such as database: { engine: postgres }' : 'To write one, run harness init'
    throw new HarnessError({ code: 'config', message, hint })
  }
  if (!isCurrent) projects.set(key, { project, stamp: stampOf(project) })
  return { project, seed: chooseSeed(project, seed), progress, resettable: true }
}

/** A server that is one of a stack's services belongs to the process that starts it, and so can't be shared. */
export function holdFor({ project }: TestDatabaseOptions): Hold {
  return databaseServicesOf(project).length > 0 ? holdOwnHost() : holdHost()
}

/** A new database. From the second time that a seed is asked for, the next one is made ahead. */
export async function takeDatabase(options: TestDatabaseOptions, hold: Hold): Promise<TestDatabase> {
  const pool = pools.get(options.project) ?? { asked: new Set<string>(), spares: new Spares<TestDatabase>() }
  pools.set(options.project, pool)
  const key = options.seed?.name ?? ''
  const isRepeat = pool.asked.has(key)
  pool.asked.add(key)
  if (!isRepeat) await dropAbandoned(hold.scope())
  let database = await pool.spares.take(key)
  if (!database || !(await database.isCurrentIn(hold.scope()))) {
    await database?.drop()
    database = await open(options, hold)
  }
  if (isRepeat) void pool.spares.prepare(key, () => makeSpare(options))
  return database
}

/**
 * With `database.needs`, test databases live on the server of a temporary stack that runs nothing else, and are
 * copies of its database. `hold` must be on this process's own host, with which that stack ends.
 */
export async function sourcesFor({ project, seed, progress }: TestDatabaseOptions, hold: Hold): Promise<Sources> {
  if (databaseServicesOf(project).length === 0) return undefined
  const { TemporaryStack } = await import('../temporary.ts')
  const recipe = await recipeOf({ project, seed, inherited: inheritedVariables })
  const started = sources.get(hold.scope()) ?? new Map<string, Promise<Sources>>()
  sources.set(hold.scope(), started)
  const key = JSON.stringify([recipe.key, project.worktree.id, project.mode])
  const start = async (): Promise<Sources> => {
    const stack = await TemporaryStack.start(project, { seed: seed?.name, services: [] }, progress)
    atEndOfOwnHost(() => stack.stop())
    return stack.plan.storeAddresses
  }
  const source = started.get(key) ?? start()
  started.set(key, source)
  source.catch(() => started.delete(key))
  return source
}

async function open(options: TestDatabaseOptions, hold: Hold): Promise<TestDatabase> {
  return TestDatabase.open({ ...options, sources: await sourcesFor(options, hold) }, hold)
}

/** It holds the host only while it is being made, and then ends with it. */
async function makeSpare(options: TestDatabaseOptions): Promise<TestDatabase> {
  const hold = holdFor(options)
  try {
    await setImmediate()
    return await open(options, hold)
  } finally {
    await hold.release()
  }
}

function stampOf({ worktree, file = '', envFiles, databases }: Project): string {
  const files = [file, ...envFiles].map((name) => digestOf(resolve(worktree.root, name)))
  const variables = databases.flatMap(({ url }) => namesUsedBy(url)).map((name) => process.env[name])
  return JSON.stringify([files, variables])
}
