import { until } from '../../process/until.ts'
import { digest } from '../../worktree/identity.ts'
import { runProgram } from '../steps/program.ts'
import type { Step } from '../steps/step.ts'
import type { CopyRequest, Target } from '../store.ts'
import type { PostgresAddress } from './address.ts'
import { administer } from './connect.ts'

// Postgres finishes a statement whose client has been killed. It keeps its locks, and may commit after the next run of
// a migration tool has found it missing. So a step's sessions have a name to be ended by.

/** Seconds that a session may take to roll back. */
const ENDING_TIMEOUT = 30

/** Runs a command or script. One that fails leaves no session. */
export async function runNamed(request: CopyRequest, step: Step, target: Target<PostgresAddress>): Promise<void> {
  const PGAPPNAME = sessionName(target.address)
  const named: CopyRequest = { ...request, environment: (given) => ({ ...request.environment(given), PGAPPNAME }) }
  await runProgram(named, step, target).catch(async (error) => {
    // The step's own error says more, also when the server has gone.
    await Promise.allSettled([endStatements(target.address)])
    throw error
  })
}

export async function endStatements(address: PostgresAddress): Promise<void> {
  const ending = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = $1`
  await administer(address.url, (client) =>
    until(async () => (await client.query(ending, [sessionName(address)])).rowCount === 0, { timeout: ENDING_TIMEOUT }),
  )
}

/** Stacks with a schema each share their database. */
function sessionName({ schema = '' }: PostgresAddress): string {
  return `harness_step_${digest(schema, 12)}`
}
