import { escapeIdentifier, type Client } from 'pg'
import { HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { until } from '../../process/until.ts'
import { digest } from '../../worktree/identity.ts'
import { closedPorts } from '../closed-ports.ts'
import { runProgram } from '../steps/program.ts'
import type { Step } from '../steps/step.ts'
import type { CopyRequest, Target } from '../store.ts'
import { databaseIn, type PostgresAddress } from './address.ts'
import { administer } from './connect.ts'

// Postgres finishes a statement whose client has been killed. It keeps its locks, and may commit after the next run of
// a migration tool has found it missing. So the server is told to look out for lost clients during a step.
// Postgres 13 can't: there sessions are ended by the step's name or their closed socket, and any others are waited for.

const CHECK = 'client_connection_check_interval'
/** An odd value, which tells harness's setting from the project's own. */
const INTERVAL = '47ms'
/** The server has no such setting, or not on this system, or the database is another role's. */
const CANNOT_CHECK = ['42704', '22023', '42501']

/** Seconds to wait for statements: after a step has failed, and before one runs again. */
const PATIENCE = { afterStep: 2, beforeStep: 30 }

const END = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
  WHERE datname = current_database() AND (application_name = $1 OR (client_addr IN ('127.0.0.1', '::1') AND client_port = ANY ($2)))`

const RUNNING = `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state = 'active'
  AND backend_type = 'client backend' AND application_name !~ '^harness(_step_|$)' AND ($1 OR usename = current_user)`

/** Runs a command or script. One that fails leaves no statement running. */
export async function runWatched(request: CopyRequest, step: Step, target: Target<PostgresAddress>): Promise<void> {
  const PGAPPNAME = sessionName(target.address)
  const named: CopyRequest = { ...request, environment: (given) => ({ ...request.environment(given), PGAPPNAME }) }
  // Any other database is dropped by force if its step fails.
  const address = target.kept || target.address.schema ? await startChecking(target.address) : target.address
  await runProgram(named, step, { ...target, address }).catch(async (error) => {
    // The step's own error says more, also when the server has gone.
    await Promise.allSettled([endStatements(target.address, PATIENCE.afterStep)])
    throw error
  })
  if (target.kept && !address.schema) await administer(target.address.url, (client) => stopChecking(client, address))
}

/** It refuses while any statement that a step may have left is still running. */
export function endStatements(address: PostgresAddress, timeout: number = PATIENCE.beforeStep): Promise<void> {
  return administer(address.url, async (client) => {
    await stopChecking(client, address)
    let suspects: number[] | undefined
    const haveEnded = async (): Promise<boolean> => {
      // A schema's database has others' sessions too.
      const ports = address.schema ? [] : closedPorts(address.url)
      const { rowCount } = await client.query(END, [sessionName(address), ports])
      const { rows } = await client.query<{ pid: number }>(RUNNING, [!address.schema])
      suspects = rows.map(({ pid }) => pid).filter((pid) => suspects?.includes(pid) ?? true)
      return rowCount === 0 && suspects.length === 0
    }
    if (await until(haveEnded, { timeout })) return
    throw new HarnessError({
      code: 'busy',
      message: 'A migration broke off, and a statement that may be its own is still running on the server',
      detail: suspects?.map((pid) => `pg_stat_activity lists it with pid ${pid}`),
      hint: 'Once it has ended, run harness up',
    })
  })
}

/** Returns the address for the step. A schema's database isn't harness's to change, so its URL has the setting. */
function startChecking(address: PostgresAddress): Promise<PostgresAddress> {
  const { url, schema } = address
  return administer(url, async (client) => {
    if ((await intervalOf(client)) !== '0') return address
    const setting = `${schema ? '' : alterDatabase(url)} SET ${CHECK} = '${INTERVAL}'`
    const isSet = await client.query(setting).catch(expecting(CANNOT_CHECK))
    const option = encodeURIComponent(` -c${CHECK}=${INTERVAL}`)
    return isSet && schema ? { ...address, url: url.replace(/[?&]options=[^&]*/, `$&${option}`) } : address
  })
}

/** The sessions that have the setting keep it. */
async function stopChecking(client: Client, { url, schema }: PostgresAddress): Promise<void> {
  if (!schema && (await intervalOf(client)) === INTERVAL) await client.query(`${alterDatabase(url)} RESET ${CHECK}`)
}

async function intervalOf(client: Client): Promise<string | null> {
  return (await client.query('SELECT current_setting($1, true) AS value', [CHECK])).rows[0].value
}

function alterDatabase(url: string): string {
  return `ALTER DATABASE ${escapeIdentifier(databaseIn(url))}`
}

/** Stacks with a schema each share their database. */
function sessionName({ schema = '' }: PostgresAddress): string {
  return `harness_step_${digest(schema, 12)}`
}
