import { fromAnotherStack } from '../../env/inherited.ts'
import type { Progress } from '../../errors/progress.ts'
import { newNonce } from '../../home/nonce.ts'
import { openProject } from '../../setup/open-project.ts'
import { recordedSuite, recordForWorkers } from '../../stack/data/suite.ts'
import { resolveOptions, sourcesFor } from '../../stack/data/take-database.ts'
import { TestDatabase } from '../../stack/data/test-database.ts'
import { holdHost, holdOwnHost, sharedHost, type Hold } from '../../stores/host.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { Briefing } from './briefing.ts'
import type { HarnessOptions } from './options.ts'
import { changesTo } from '../../env/changes.ts'

export interface Started {
  briefing: Briefing
  stop: () => Promise<void>
}

/** The main process's part. It holds the host, so that the workers share one cluster and all ends with the run. */
export async function startRun(options: HarnessOptions, progress: Progress): Promise<Started> {
  // In a shell that has the worktree's variables, the project's own global setup would run on the worktree's data.
  if (!sharedHost()) for (const name of fromAnotherStack()) delete process.env[name]
  const hold = holdHost()
  try {
    const start = (options.stack ?? 'database') === 'database' ? startDatabases : startShared
    const { briefing, stop } = await start(options, hold, progress)
    return { briefing, stop: () => stop().finally(hold.release) }
  } catch (error) {
    await hold.release()
    throw error
  }
}

/** Making the first worker's database here builds the snapshot once, and shows a failing step once. */
async function startDatabases(options: HarnessOptions, hold: Hold, progress: Progress): Promise<Started> {
  const resolved = await resolveOptions(options, progress)
  recordForWorkers(resolved.project, hold)
  const server = holdOwnHost()
  try {
    const sources = await sourcesFor(resolved, server)
    const id = `${process.pid}-${newNonce()}`
    await TestDatabase.open({ ...resolved, sources }, hold, `${id}-1`)
    const { seed, reset = 'file' } = options
    const briefing: Briefing = {
      kind: 'database',
      host: hold.scope().dir,
      id,
      project: resolved.project,
      seed,
      reset,
      sources,
    }
    return { briefing, stop: server.release }
  } catch (error) {
    await server.release()
    throw error
  }
}

async function startShared(
  { stack, seed, mode, cwd }: HarnessOptions,
  hold: Hold,
  progress: Progress,
): Promise<Started> {
  const { TemporaryStack } = await import('../../stack/temporary.ts')
  const project = await openProject(findWorktree(cwd), mode, progress)
  recordForWorkers(project, hold)
  const started = await TemporaryStack.start(
    project,
    { seed, services: Array.isArray(stack) ? stack : undefined },
    progress,
  )
  const environment = started.environment(recordedSuite(project))
  return { briefing: { kind: 'stack', host: hold.scope().dir, ...changesTo(environment) }, stop: () => started.stop() }
}
