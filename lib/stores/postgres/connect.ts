import { Client, DatabaseError, type QueryResult } from 'pg'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { serverName } from './address.ts'

/** The next step after a server's refusal, by its SQLSTATE. */
const HINTS: Record<string, string> = {
  '28000': "Check the role in the URL, and that the server's pg_hba.conf admits it",
  '28P01': 'Check the role and the password in the URL',
  '3D000': 'If the config names that database, create it. Otherwise something has dropped it: run this again',
  '42501': 'That role needs CREATEDB, or with isolation: schema, CREATE on the database',
  '53300': 'Every connection is taken: end the pools and clients that tests leave open, or make the pools smaller',
  '55006': "End that database's other sessions, which pg_stat_activity lists, then try again",
  '57P03': 'Wait until the server has started, then try again',
}

/** The caller ends it. `timeout` is in seconds. */
export async function connect(url: string, timeout: number = 10): Promise<Client> {
  // The defaults keep pg from filling the gaps with this process's PG variables, which may be another stack's.
  const defaults = { ssl: false, options: ' ', application_name: 'harness' }
  const client = new Client({ ...defaults, connectionString: url, connectionTimeoutMillis: timeout * 1000 })
  // A lost connection also fails the query in flight, or the next one.
  client.on('error', () => {})
  try {
    await client.connect()
    return client
  } catch (error) {
    await client.end()
    throw new HarnessError({
      code: codeOf(error) === '28P01' ? 'sign-in-refused' : 'unreachable',
      message: `Could not connect to Postgres at ${serverName(url)}: ${factsOf(error).message || codeOf(error)}`,
      hint: HINTS[codeOf(error) ?? ''] ?? 'Check that the server is running, and any url that the config gives it',
    })
  }
}

export async function withClient<T>(url: string, work: (client: Client) => Promise<T>, timeout?: number): Promise<T> {
  const client = await connect(url, timeout)
  try {
    return await work(client)
  } finally {
    await client.end()
  }
}

/** For harness's own statements, whose failure would otherwise pass for a bug. */
export function administer<T>(url: string, work: (client: Client) => Promise<T>, timeout?: number): Promise<T> {
  return withClient(url, work, timeout).catch((error) => {
    if (!(error instanceof DatabaseError)) throw error
    throw new HarnessError({
      code: 'database-refused',
      message: `Postgres at ${serverName(url)} refused: ${error.message}`,
      detail: error.detail ? [error.detail] : [],
      hint: HINTS[error.code ?? ''] ?? error.hint,
    })
  })
}

/** Several statements in one round trip. */
export async function queries(client: Client, statements: string[]): Promise<QueryResult[]> {
  return statements.length > 0 ? [await client.query(statements.join(';\n'))].flat() : []
}

export async function majorOf(client: Client): Promise<number> {
  const { rows } = await client.query<{ server_version_num: string }>('SHOW server_version_num')
  return Math.floor(Number(rows[0]?.server_version_num) / 10_000)
}

/** Held until the connection ends, which the server lets it do only once its statement has. */
export async function lockName(client: Client, name: string): Promise<void> {
  await client.query('SELECT pg_advisory_lock(hashtextextended($1, 0))', [name])
}
