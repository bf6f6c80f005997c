import { requireKnown } from '../../config/choose.ts'
import type { Project } from '../../config/project.ts'
import { changesTo, type Changes } from '../../env/changes.ts'
import type { OwnEnv } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { ADDED_TO_PATH, type Variables } from '../../process/shell.ts'
import { HOST_VARIABLE, sharedHost } from '../../stores/host.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import { recordedSuite, recordForWorkers } from './suite.ts'
import { holdFor, resolveOptions, takeDatabase, type DatabaseOptions } from './take-database.ts'

/** A test database for another process, which started this one and has the same environment. */
export interface WorkerCopy extends Changes {
  urls: Record<string, string>
  /** Resets the named databases, or with no names all. */
  reset(names: string[]): Promise<void>
}

/** The copy is dropped after `work`. Outside a test run, its variables make this process the host of further workers. */
export async function withWorkerCopy(
  asked: DatabaseOptions,
  progress: Progress,
  work: (copy: WorkerCopy) => Promise<void>,
): Promise<void> {
  const suite = recordedSuite({ worktree: findWorktree() })
  const mode = asked.mode ?? suite?.mode
  const seed = asked.seed ?? (mode === suite?.mode ? suite?.seed : undefined)
  const options = await resolveOptions({ mode, seed }, progress)
  const hold = holdFor(options)
  try {
    recordForWorkers(options.project, hold, seed)
    const database = await takeDatabase(options, hold)
    const { urls, stores } = database
    const { variables, unset } = changesTo(database.environment())
    const settled = settledIn(variables, options.project, suite)
    await work({
      variables: { ...variables, ...settled, [HOST_VARIABLE]: (sharedHost() ?? hold.scope()).dir },
      unset: unset.filter((name) => name !== ADDED_TO_PATH),
      urls,
      async reset(names) {
        requireKnown('database', names, Object.keys(urls))
        await database.reset(stores.filter(({ request }) => names.length === 0 || names.includes(request.database.id)))
      },
    }).finally(() => database.drop())
  } finally {
    await hold.release()
  }
}

/**
 * A test run, or `exec`, has already set the variables that are the same for every copy. The worker may have changed one since,
 * as Rails does with an env file's `RAILS_ENV`, and keeps its own value.
 */
function settledIn(variables: Variables, project: Project, suite?: OwnEnv): Variables {
  if (!suite && process.env.HARNESS_WORKTREE_ID !== project.worktree.id) return {}
  const written = { ...project.fileVariables, ...(suite && { ...project.env, ...suite.env }) }
  const isSettled = (name: string): boolean =>
    name === 'PATH' || name === ADDED_TO_PATH || variables[name] === written[name]
  const names = Object.keys(variables).filter((name) => name in process.env && isSettled(name))
  return Object.fromEntries(names.map((name) => [name, process.env[name] ?? '']))
}
