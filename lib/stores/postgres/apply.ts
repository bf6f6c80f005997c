import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { DatabaseError, type Client } from 'pg'
import { expecting } from '../../errors/expected.ts'
import { until } from '../../process/until.ts'
import { progressOf } from '../kept/parts.ts'
import type { PostgresAddress } from './address.ts'
import { sqlError, unfinishedError, type Fault, type Kept, type SqlFile } from '../steps/sql-file.ts'
import { statementsOf, type Statement } from '../steps/statements.ts'
import { withClient } from './connect.ts'
import { DIALECT } from './dialect.ts'

/** Statements whose failure with these codes says only that the server differs from the one they were written for. */
const HARMLESS = [
  // Roles belong to the server, so an earlier build may have made them.
  { statement: /^create\s+(role|user)\b/i, codes: ['42710'], dumpOnly: false },
  // The roles and settings of the server that was dumped.
  {
    statement: /^(ALTER .* OWNER TO|ALTER DEFAULT PRIVILEGES|GRANT|REVOKE|SET \w+ =|COMMENT ON (EXTENSION|SCHEMA)) /,
    codes: ['42704', '42501'],
    dumpOnly: true,
  },
  // With --schema=public, it creates the schema that every database has, and with --clean drops it first.
  {
    statement: /^(CREATE|DROP) SCHEMA (IF EXISTS )?"?(public|harness_\w+)"?;/,
    codes: ['42P06', '42501'],
    dumpOnly: true,
  },
  // With --clean, it drops what a new database doesn't have.
  {
    statement: /^(DROP|ALTER TABLE .* DROP) /,
    codes: ['42P01', '42704', '42883', '3F000'],
    dumpOnly: true,
  },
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

/** Runs a file as psql would, stopping at the first error. For `kept` data it is one transaction, if it can be. */
export function applyFile({ url, schema }: PostgresAddress, file: SqlFile, kept?: Kept): Promise<void> {
  return withClient(url, async (client) => {
    const statements = schema
      ? await (await import('./confine.ts')).confine(client, schema, file)
      : statementsOf(file.text, DIALECT)
    const failure = await (kept ? runOnce(client, file, [...statements], kept) : runAll(client, file, statements))
    if (failure) throw sqlError(file, faultOf(file, failure))
    if (client.getTransactionStatus() !== 'I') throw unfinishedError(file)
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

interface Failure {
  statement: Statement
  error: DatabaseError
}

/** Every commit is announced first, so that a later attempt goes on after the last one that happened. */
async function runOnce(client: Client, file: SqlFile, all: Statement[], kept: Kept): Promise<Failure | undefined> {
  const end = { text: 'COMMIT', offset: file.text.trimEnd().length }
  const commit = async (announce: (transaction: string) => void, statement = end): Promise<Failure | undefined> => {
    announce((await client.query('SELECT pg_current_xact_id() AS id')).rows[0].id)
    return run(client, file, statement)
  }
  const together = async (
    statements: Statement[],
    announce: Kept['beforeCommit'],
  ): Promise<Failure | 'alone' | undefined> => {
    await client.query('BEGIN')
    const failure = (await runAll(client, file, statements)) ?? (await commit(announce))
    if (!NEEDS_AUTOCOMMIT.includes(failure?.error.code ?? '')) return failure
    return client.query('ROLLBACK').then(() => 'alone' as const)
  }
  const { done, note } = progressOf(file, all, kept)
  // A file with transactions of its own has said what belongs together.
  const isWhole = done === 0 && !all.some(({ text }) => ENDS_TRANSACTION.test(text))
  let outcome = isWhole ? await together(all, kept.beforeCommit) : 'alone'
  if (outcome !== 'alone') return outcome
  for (const [index, statement] of all.entries()) {
    const { text } = statement
    const announce = (transaction?: string): void => note(index + 1, { transaction })
    if (index < done) outcome = SETS_SESSION.test(text) ? await run(client, file, statement) : undefined
    else if (COMMITS.test(text)) outcome = await commit(announce, statement)
    else if (client.getTransactionStatus() !== 'I' || /^(begin|start)\b/i.test(text))
      outcome = await run(client, file, statement)
    else outcome = await together([statement], announce)
    if (outcome === 'alone') {
      // A routine may commit as it goes. The other statements that run alone, such as VACUUM, write no rows.
      if (/^(do|call)\b/i.test(text)) note(index, { hasBegunNext: true })
      outcome = await run(client, file, statement)
      if (!outcome) announce()
    }
    if (outcome) return outcome
  }
  return undefined
}

/** A run of INSERTs goes in one round trip, and again one by one if it fails, to find the line. */
async function runAll(client: Client, file: SqlFile, statements: Iterable<Statement>): Promise<Failure | undefined> {
  for (const batch of batchesOf(statements)) {
    if (batch.length > 1 && !(await undoable(client, batch.map(({ text }) => text).join('\n')))) continue
    for (const statement of batch) {
      const failure = await run(client, file, statement)
      if (failure) return failure
    }
  }
  return undefined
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

async function run(client: Client, file: SqlFile, statement: Statement): Promise<Failure | undefined> {
  const { text, offset, rows } = statement
  if (text.startsWith('\\')) {
    if (/^\\((un)?restrict|echo|set ON_ERROR_STOP)\b/.test(text)) return undefined
    const hint = 'Dump without --create, or run the file as a command step: psql -v ON_ERROR_STOP=1 -f FILE'
    throw sqlError(file, { offset, message: `only psql can run ${text.split(/\s/)[0]}`, hint })
  }
  const harmless = HARMLESS.find(({ statement, dumpOnly }) => statement.test(text) && (!dumpOnly || isDump(file)))
  const error = await (harmless
    ? undoable(client, text)
    : refusal(rows ? copy(client, text, rows.text) : client.query(text)))
  return !error || harmless?.codes.includes(error.code ?? '') ? undefined : { statement, error }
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

function faultOf(file: SqlFile, { statement: { text, offset, rows }, error }: Failure): Fault {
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
