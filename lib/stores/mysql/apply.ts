import type { ResultSetHeader } from 'mysql2/promise'
import { codeOf, HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { countdown } from '../../process/countdown.ts'
import { until } from '../../process/until.ts'
import { closedPorts } from '../closed-ports.ts'
import { readSqlFile, sqlError, unfinishedError, type Fault, type Kept, type SqlFile } from '../steps/sql-file.ts'
import type { Statement } from '../steps/statements.ts'
import { timeoutError, type Step } from '../steps/step.ts'
import type { Address, CopyRequest, Target } from '../store.ts'
import { confine } from './confine.ts'
import { administer, isRefusal, select, type Client, type Refusal } from './connect.ts'
import { isCommitted, MARKS, takeOver } from './marks.ts'
import { runOnce, type FileRun } from './run-once.ts'

export { hasCommitted } from './marks.ts'

/** The protocol's numbers for these character sets. */
const [UTF8, BINARY] = [45, 63]
/** A flag of the status that comes with each answer. */
const IN_TRANSACTION = 1

/** Accounts belong to the server, so an earlier build may have made them. */
const NEW_ACCOUNT = /^(create\s+(?:user|role)\s+)(?!if\s)/i

const RUNNING = `SELECT id AS id, host AS host, info AS info FROM information_schema.processlist
  WHERE db = DATABASE() AND id <> CONNECTION_ID() AND command IN ('Query', 'Execute', 'Killed')`

/** Runs a file as the `mysql` program would, stopping at the first error. */
export async function runFile(request: CopyRequest, step: Step, { address: { url }, kept }: Target): Promise<void> {
  const file = readSqlFile(request.project.worktree.root, step.name, 'or bytes')
  let parts = kept?.parts ?? []
  const watched: Kept | undefined = kept && { ...kept, saveParts: (next) => kept.saveParts((parts = next)) }
  /** Replaces the announcements with what happened, after which the marks aren't needed. */
  const settle = async (client: Client, isRefused: boolean): Promise<void> => {
    await takeOver(client, url)
    const sure = []
    for (const { transaction, ...part } of parts)
      if (!transaction || (await isCommitted(client, transaction, isRefused))) sure.push(part)
    kept?.saveParts(sure)
    await client.query(`DROP TABLE IF EXISTS ${MARKS}`)
  }
  try {
    await administer(url, (client) => runInTime(request, step, { file, client, url }, watched))
  } catch (error) {
    // If the server has gone, the next attempt settles them.
    const isRefused = error instanceof Error && isRefusal(error.cause)
    if (kept) await Promise.allSettled([administer(url, (client) => settle(client, isRefused))])
    throw error
  }
  if (kept) await administer(url, (client) => settle(client, false))
}

/** Ends the statements of clients that have hung up. It refuses while any other that a step may have left is still running. */
export function endStatements({ url }: Address, timeout: number = 30): Promise<void> {
  return administer(url, async (client) => {
    let suspects: { id: number; host: string; info: string }[] | undefined
    const haveEnded = async (): Promise<boolean> => {
      const running = await select<NonNullable<typeof suspects>[number]>(client, RUNNING)
      suspects = running.filter(({ id, info }) => suspects?.some((one) => one.id === id && one.info === info) ?? true)
      const closed = closedPorts(url).flatMap((port) => [`localhost:${port}`, `127.0.0.1:${port}`, `::1:${port}`])
      for (const { id, host } of suspects)
        if (closed.includes(host)) await client.query(`KILL ${id}`).catch(expecting(['ER_NO_SUCH_THREAD']))
      return suspects.length === 0
    }
    if (await until(haveEnded, { timeout })) return
    throw new HarnessError({
      code: 'busy',
      message: 'A migration broke off, and a statement that may be its own is still running on the server',
      detail: suspects?.map(({ id }) => `SHOW PROCESSLIST lists it with id ${id}`),
      hint: 'Once it has ended, run harness up',
    })
  })
}

async function runInTime(
  request: CopyRequest,
  step: Step,
  { file, client, url }: { file: SqlFile; client: Client; url: string },
  kept?: Kept,
): Promise<void> {
  const { database } = request
  await takeOver(client, url)
  let ending: Promise<unknown> | undefined
  const cancel = countdown(
    database.timeout,
    () => void (ending = Promise.allSettled([administer(url, (other) => takeOver(other, url))])),
  )
  try {
    // A client that says nothing gets the server's collation for its literals, as the `mysql` program does.
    await client.query('SET NAMES utf8mb4')
    const statements = await confine(client, file, request)

    const run: FileRun['run'] = (statement, after) => runStatement(client, file, statement, after)
    if (kept) return await administer(url, (observer) => runOnce({ file, client, observer, run }, statements, kept))
    for (const statement of statements) await run(statement)
    const [{ serverStatus }] = await client.query<ResultSetHeader>('DO 0')
    if (serverStatus & IN_TRANSACTION) throw unfinishedError(file)
  } catch (error) {
    throw (await ending) ? timeoutError(step, database) : error
  } finally {
    cancel()
  }
}

async function runStatement(client: Client, file: SqlFile, statement: Statement, after?: string): Promise<void> {
  const { text, offset } = statement
  const command = /^(source\b|\\.)/i.exec(text)?.[0]
  if (command)
    throw sqlError(file, {
      offset,
      message: `only the mysql program can run ${command}`,
      hint: 'Name each file as a step of its own',
    })
  // The file's own bytes are sent, though the driver would convert them after a SET NAMES.
  client.config.charsetNumber = file.isBytes ? BINARY : UTF8
  const sql = text.replace(NEW_ACCOUNT, '$1IF NOT EXISTS ')
  await client.query(after ? `${sql.replace(/;$/, '')};\n${after}` : sql).catch((error) => {
    if (isRefusal(error)) throw Object.assign(sqlError(file, faultOf(statement, error)), { cause: error })
    throw sqlError(file, {
      offset,
      message: `the server hung up (${codeOf(error)})`,
      hint: "Check the server's log, and that the statement fits its max_allowed_packet",
    })
  })
}

function faultOf({ offset }: Statement, { code, message }: Refusal): Fault {
  const [, near, line = 1] = (code === 'ER_PARSE_ERROR' && /near '(.*)[^]* at line (\d+)$/.exec(message)) || []
  const hint =
    code === 'ER_TABLE_EXISTS_ERROR'
      ? 'Correct that line. A dump with a schema of its own needs migrate: false in its seed'
      : undefined
  return {
    offset,
    below: Number(line) - 1,
    message: near === undefined ? message : `syntax error near '${near.replace(/'$/, '')}'`,
    hint,
  }
}
