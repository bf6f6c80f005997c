import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { DatabaseError, type Client } from 'pg'
import { expecting } from '../../errors/expected.ts'
import { until } from '../../process/until.ts'
import type { PostgresAddress } from './address.ts'
import { sqlError, unfinishedError, type Fault, type Kept, type SqlFile } from '../steps/sql-file.ts'
import { statementsOf, type Statement } from '../steps/statements.ts'
import { withClient } from './connect.ts'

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

const BATCH = 500

/** Runs a file as psql would, stopping at the first error. For `kept` data it is one transaction, if it can be. */
export async function applyFile(address: PostgresAddress, file: SqlFile, kept?: Kept): Promise<void> {
  const attempt = (whole: boolean): Promise<Failure | undefined> =>
    withClient(address.url, async (client) => {
      const statements = address.schema
        ? await (await import('./confine.ts')).confine(client, address.schema, file)
        : statementsOf(file.text, 'postgres')
      if (whole) await client.query('BEGIN')
      const failure = await runAll(client, file, statements)
      if (failure || client.getTransactionStatus() === 'I') return failure
      if (!whole) throw unfinishedError(file)
      const { rows } = await client.query<{ id: string }>('SELECT pg_current_xact_id() AS id')
      kept?.beforeCommit(rows[0]?.id ?? '')
      return run(client, file, { text: 'COMMIT', offset: file.text.trimEnd().length })
    })
  // A file with transactions of its own has said what belongs together.
  const whole = kept !== undefined && !/^\s*commit\s*;/im.test(file.text)
  let failure = await attempt(whole)
  if (whole && NEEDS_AUTOCOMMIT.includes(failure?.error.code ?? '')) failure = await attempt(false)
  if (failure) throw sqlError(file, faultOf(file, failure))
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
  const harmless = HARMLESS.find(({ statement, dumpOnly }) => statement.test(text) && (!dumpOnly || file.isDump))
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

function faultOf(file: SqlFile, { statement: { text, offset, rows }, error }: Failure): Fault {
  const row = rows && /^COPY .*?, line (\d+)/m.exec(error.where ?? '')?.[1]
  // The position counts characters, where JavaScript counts UTF-16 units.
  const before = Array.from(text.slice(0, 2 * Number(error.position ?? 0))).slice(0, Number(error.position ?? 1) - 1)
  const place = row
    ? { offset: rows.offset, below: Number(row) - 1 }
    : { offset, below: before.filter((character) => character === '\n').length }
  const clashes = file.isDump && error.message.endsWith('already exists')
  const hint = clashes ? 'A dump with a schema of its own needs migrate: false in its seed' : error.hint
  return { ...place, message: error.message, detail: [error.detail], hint }
}
