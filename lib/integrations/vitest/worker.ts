import { chooseSeed } from '../../config/choose.ts'
import { HarnessError } from '../../errors/error.ts'
import { silent } from '../../errors/progress.ts'
import { TestDatabase } from '../../stack/data/test-database.ts'
import { holdHost, HOST_VARIABLE } from '../../stores/host.ts'
import type { Briefing } from './briefing.ts'
import { apply, changesTo, type Changes } from '../../env/changes.ts'

/** Without isolation, one process runs many files. */
const joined = new Map<string, { database: TestDatabase; changes: Changes }>()

/** A worker's part, before each file. Returns what to do before each test, if anything. */
export async function joinRun(briefing: Briefing): Promise<((isConcurrent: boolean) => Promise<void>) | undefined> {
  if (briefing.kind === 'stack') apply(briefing)
  process.env[HOST_VARIABLE] = briefing.host
  if (briefing.kind === 'stack') return undefined
  const { project, reset, sources } = briefing
  const options = {
    project,
    seed: chooseSeed(project, briefing.seed),
    sources,
    resettable: true,
    progress: silent,
  }
  // No two workers that run at once have the same pool id, and the next to have it takes the database over.
  const id = `${briefing.id}-${process.env.VITEST_POOL_ID}`
  const earlier = joined.get(id)
  const database = earlier?.database ?? (await TestDatabase.open(options, holdHost(), id))
  const changes = earlier?.changes ?? changesTo(database.environment())
  joined.set(id, { database, changes })
  // The last file may have pointed them elsewhere.
  apply(changes)
  if (reset) await database.reset()
  if (reset !== 'test') return undefined
  return async (isConcurrent) => {
    if (!isConcurrent) return database.reset()
    throw new HarnessError({
      code: 'usage',
      message: "Concurrent tests share their worker's database, so it can't be reset before each",
      hint: "Use reset: 'file', and withDatabase in these tests",
    })
  }
}
