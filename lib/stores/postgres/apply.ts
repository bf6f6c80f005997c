import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { DatabaseError, type Client } from 'pg'
import { codeOf } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { countdown } from '../../process/countdown.ts'
import { until } from '../../process/until.ts'
import { progressOf } from '../kept/parts.ts'
import type { PostgresAddress } from './address.ts'
import { readSqlFile, sqlError, unfinishedError, type Fault, type Kept, type SqlFile } from '../steps/sql-file.ts'
import { statementsOf, type Statement } from '../steps/statements.ts'
import { timeoutError, type Step } from '../steps/step.ts'
import type { CopyRequest, Target } from '../store.ts'
import { withClient } from './connect.ts'
import { DIALECT } from './dialect.ts'

/** A statement, and the codes of its failure that say only that the server differs from the one it was written for. */
type Harmless = [statement: RegExp, ...codes: string[]]

/** Roles belong to the server, so an earlier build may have made them. */
const NEW_ROLE: Harmless = [/^create\s+(role|user)\b/i, '42710']

const IN_A_DUMP: Harmless[] = [
  // The roles and settings of the server that was dumped.
  [/^(ALTER .* OWNER TO|ALTER DEFAULT PRIVILEGES|GRANT|REVOKE|SET \w+ =) /, '42704', '42501'],
  [/^COMMENT ON (EXTENSION|SCHEMA) /, '42704', '42501'],
  // With --schema=public, it creates the schema that every database has, and with --clean drops it first.
  [/^(CREATE|DROP) SCHEMA (IF EXISTS )?"?(public|harness_\w+)"?;/, '42P06', '42501'],
  // With --clean, it drops what a new database doesn't have.
  [/^(DROP|ALTER TABLE .* DROP) /, '42P01', '42704', '42883', '3F000'],
]

/** What Postgres answers to a statement that can't be part of a larger transaction. */
const NEEDS_AUTOCOMMIT = ['25001', '55P04', '2D000', '55006']

const COMMITS = /^(commit|end)\b/i
const ENDS_TRANSACTION = /^(commit|end|abort|rollback)\b(?!(\s+\w+)?\s+to\b)/i

/** What later statements may depend on, and a new connection lacks. */
const SETS_SESSION = /^((re)?set\s|select\s+(pg_catalog\.)?set_config\b)/i

const DUMP_SETTINGS =
  /\bSET (\w+_timeout = 0|client_encoding =|standard_conforming_strings =|check_function_bodies = false|xmloption =|client_min_messages =|row_security = off)|\bpg_catalog\.set_config\('search_path'/g

const BATCH = 500

/**
 * Runs a file as psql would, stopping at the first error. It may turn `statement_timeout` off, as dumps do, so one
 * that overruns has its session ended from another.
 */
export function runFile(request: CopyRequest, step: Step, { address, kept }: Target<PostgresAddress>): Promise<void> {
  const { url, schema } = address
  const { timeout } = request.database
  const file = readSqlFile(request.project.worktree.root, step.name)
  return withClient(url, async (client) => {
    const [{ pid }] = (await client.query('SELECT pg_backend_pid() AS pid')).rows
    let ending: Promise<unknown> | undefined
    const end = (other: Client): Promise<unknown> => other.query('SELECT pg_terminate_backend($1)', [pid])
    const cancel = countdown(timeout, () => void (ending = Promise.allSettled([withClient(url, end)])))
    try {
      const statements = schema
        ? await (await import('./confine.ts')).confine(client, schema, file)
        : statementsOf(file.text, DIALECT)
      await (kept ? runOnce(client, file, [...statements], kept) : runAll(client, file, statements))
      if (client.getTransactionStatus() !== 'I') throw unfinishedError(file)
    } catch (error) {
      throw (await ending) ? timeoutError(step, request.database) : error
    } finally {
      cancel()
    }
  })
}

export function hasCommitted({ url }: PostgresAddress, transaction: string): Promise<boolean> {
  return withClient(url, async (client) => {
    const status = await until(async () => {
      // After a crash, an id that never reached the disk is "in the future".
      const result = await client
        .query('SELECT pg_xact_status($1) AS status', [transaction])
        .catch(expecting(['22023']))
      const answer = result ? (result.rows[0].status ?? 'forgotten') : 'aborted'
      return answer !== 'in progress' && answer
    })
    return status !== 'aborted'
  })
}

/** Every commit is announced first, so that a later attempt goes on after the last one that happened. */
async function runOnce(client: Client, file: SqlFile, all: Statement[], kept: Kept): Promise<void> {
  const end = { text: 'COMMIT', offset: file.text.trimEnd().length }
  const commit = async (announce: Kept['beforeCommit'], statement: Statement = end): Promise<void> => {
    announce((await client.query('SELECT pg_current_xact_id() AS id')).rows[0].id)
    await run(client, file, statement)
  }
  /** Answers false, with nothing done, if one of them can't be part of a larger transaction. */
  const together = async (statements: Statement[], announce: Kept['beforeCommit']): Promise<boolean> => {
    try {
      await client.query('BEGIN')
      return await runAll(client, file, statements)
        .then(() => commit(announce))
        .then(() => true)
    } catch (error) {
      if (!(error instanceof Error) || !NEEDS_AUTOCOMMIT.includes(codeOf(error.cause) ?? '')) throw error
      return client.query('ROLLBACK').then(() => false)
    }
  }
  const { done, note } = progressOf(file, all, kept)
  // A file with transactions of its own has said what belongs together.
  const isWhole = done === 0 && !all.some(({ text }) => ENDS_TRANSACTION.test(text))
  if (isWhole && (await together(all, kept.beforeCommit))) return
  for (const [index, statement] of all.entries()) {
    const { text } = statement
    const announce = (transaction?: string): void => note(index + 1, { transaction })
    if (index < done && !SETS_SESSION.test(text)) continue
    const isInside = client.getTransactionStatus() !== 'I' || /^(begin|start)\b/i.test(text)
    if (COMMITS.test(text)) await commit(announce, statement)
    else if (index < done || isInside) await run(client, file, statement)
    else if (!(await together([statement], announce))) {
      // A routine may commit as it goes. The other statements that run alone, such as VACUUM, write no rows.
      if (/^(do|call)\b/i.test(text)) note(index, { hasBegunNext: true })
      await run(client, file, statement).then(() => announce())
    }
  }
}

/** A run of INSERTs goes in one round trip, and again one by one if it fails, to find the line. */
async function runAll(client: Client, file: SqlFile, statements: Iterable<Statement>): Promise<void> {
  for (const batch of batchesOf(statements)) {
    if (batch.length > 1 && !(await undoable(client, batch.map(({ text }) => text).join('\n')))) continue
    for (const statement of batch) await run(client, file, statement)
  }
}

function* batchesOf(statements: Iterable<Statement>): Generator<Statement[]> {
  let inserts: Statement[] = []
  for (const statement of statements) {
    const isInsert = /^insert\b/i.test(statement.text)
    if (isInsert && inserts.push(statement) < BATCH) continue
    yield inserts
    inserts = []
    if (!isInsert) yield [statement]
  }
  yield inserts
}

async function run(client: Client, file: SqlFile, statement: Statement): Promise<void> {
  const { text, offset, rows } = statement
  if (text.startsWith('\\')) {
    if (/^\\((un)?restrict|echo|set ON_ERROR_STOP)\b/.test(text)) return
    const hint = 'Dump without --create, or run the file as a command step: psql -v ON_ERROR_STOP=1 -f FILE'
    throw sqlError(file, { offset, message: `only psql can run ${text.split(/\s/)[0]}`, hint })
  }
  const harmless = NEW_ROLE[0].test(text) ? NEW_ROLE : IN_A_DUMP.find(([it]) => it.test(text) && isDump(file))
  const error = await (harmless
    ? undoable(client, text)
    : refusal(rows ? copy(client, text, rows.text) : client.query(text)))
  if (!error || harmless?.includes(error.code ?? '')) return
  throw Object.assign(sqlError(file, faultOf(file, statement, error)), { cause: error })
}

async function copy(client: Client, text: string, rows: string): Promise<void> {
  const { from } = await import('pg-copy-streams')
  await pipeline(Readable.from(rows ? [Buffer.from(rows)] : []), client.query(from(text)))
}

/** Runs statements so that their failure undoes them, and leaves any transaction around them usable. */
async function undoable(client: Client, text: string): Promise<DatabaseError | undefined> {
  if (client.getTransactionStatus() === 'I') return refusal(client.query(text))
  await client.query('SAVEPOINT harness')
  const error = await refusal(client.query(text))
  await client.query(error ? 'ROLLBACK TO harness' : 'RELEASE harness')
  return error
}

function refusal(query: Promise<unknown>): Promise<DatabaseError | undefined> {
  return query.then(
    () => undefined,
    (error) => (error instanceof DatabaseError ? error : Promise.reject(error)),
  )
}

/** Rails and Supabase strip pg_dump's comments but keep its settings, of which a person would write one or two. */
function isDump({ text }: SqlFile): boolean {
  const opening = text.slice(0, 65_536)
  return opening.includes('-- PostgreSQL database dump') || new Set(opening.match(DUMP_SETTINGS)).size >= 4
}

function faultOf(file: SqlFile, { text, offset, rows }: Statement, error: DatabaseError): Fault {
  const row = rows && /^COPY .*?, line (\d+)/m.exec(error.where ?? '')?.[1]
  // The position counts characters, where JavaScript counts UTF-16 units.
  const before = Array.from(text.slice(0, 2 * Number(error.position ?? 0))).slice(0, Number(error.position ?? 1) - 1)
  const place = row
    ? { offset: rows.offset, below: Number(row) - 1 }
    : { offset, below: before.filter((character) => character === '\n').length }
  const clashes = error.message.endsWith('already exists') && isDump(file)
  const hint = clashes ? 'A dump with a schema of its own needs migrate: false in its seed' : error.hint
  return { ...place, message: error.message, detail: [error.detail], hint }
}
