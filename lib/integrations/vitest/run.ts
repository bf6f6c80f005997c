import type { Project } from '../../config/project.ts'
import { fromAnotherStack, inheritedVariables } from '../../env/inherited.ts'
import { stackEnvironment } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { newNonce } from '../../home/nonce.ts'
import { openProject } from '../../setup/open-project.ts'
import { holdHost, ownHost, sharedHost, type Hold } from '../../stack/data/host.ts'
import { idleFacts } from '../../stack/data/idle-facts.ts'
import { jobOf, orderOf } from '../../stack/data/order.ts'
import { recordedSuite, recordSuite } from '../../stack/data/suite.ts'
import { ThrowawayDatabase, type Wish } from '../../stack/data/throwaway.ts'
import { wishOf } from '../../stack/data/wish.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { Briefing } from './briefing.ts'
import type { HarnessOptions } from './options.ts'
import { changesTo } from './variables.ts'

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
  const wish = await wishOf(options, progress)
  recordForWorkers(wish.project, hold)
  const server = ownHost().hold()
  try {
    const source = wish.database.needs.length > 0 ? await startServer(wish, server) : undefined
    const id = `${process.pid}-${newNonce()}`
    await ThrowawayDatabase.open({ ...wish, source }, hold, `${id}-1`)
    const { seed, reset = 'file' } = options
    const briefing: Briefing = {
      kind: 'database',
      host: hold.scope().dir,
      id,
      project: wish.project,
      seed,
      reset,
      source,
    }
    return { briefing, stop: server.release }
  } catch (error) {
    await server.release()
    throw error
  }
}

/** As `harness test` would have. The workers lose the inherited variables that `database.url` may need. */
function recordForWorkers(project: Project, hold: Hold): void {
  if (!sharedHost()) recordSuite(hold.scope(), project, { key: 'env', env: {} })
}

async function startServer({ project, database, seed, progress }: Wish, hold: Hold): Promise<Wish['source']> {
  const facts = await idleFacts(project, seed, hold.scope().dir)
  const { serviceSource } = await import('../../stack/data/service-source.ts')
  const job = jobOf(() => facts, database, progress)
  return serviceSource(orderOf(job, hold))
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
  const environment = stackEnvironment(started.record, inheritedVariables(), recordedSuite(project))
  return { briefing: { kind: 'stack', host: hold.scope().dir, ...changesTo(environment) }, stop: () => started.stop() }
}
