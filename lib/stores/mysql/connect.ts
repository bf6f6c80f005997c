import { createConnection, type Connection, type ConnectionOptions } from 'mysql2/promise'
import { codeOf, factsOf, HarnessError } from '../../errors/error.ts'
import { databaseIn, serverName } from './address.ts'

export { databaseIn }

export type Client = Connection

/** What the server answers to a statement that it refuses. */
export interface Refusal extends Error {
  code: string
  errno: number
  sqlMessage: string
}

/** The next step after a server's refusal, by its code. */
const HINTS: Record<string, string> = {
  ER_ACCESS_DENIED_ERROR: 'Check the user and the password in the URL',
  ER_ACCESS_DENIED_NO_PASSWORD_ERROR: 'Check the user and the password in the URL',
  ER_BAD_DB_ERROR: 'If the config names that database, create it. Otherwise something has dropped it: run this again',
  ER_DBACCESS_DENIED_ERROR: 'That user needs all privileges on `harness\\_%`.*',
  ER_CON_COUNT_ERROR:
    'Every connection is taken: end the pools and clients that tests leave open, or make the pools smaller',
}

/** harness's own connections take several statements at once, and leave values as the server wrote them. */
const OWN: ConnectionOptions = {
  multipleStatements: true,
  dateStrings: true,
  supportBigNumbers: true,
  jsonStrings: true,
  // The driver's IGNORE_SPACE would make reserved words of the names of functions, and be recorded in every routine.
  flags: ['-IGNORE_SPACE'],
  charset: 'utf8mb4',
  trace: false,
}

/** The caller ends it. */
export async function connect(url: string, options: ConnectionOptions = OWN): Promise<Client> {
  try {
    const client = await createConnection({ ...optionsOf(url), connectTimeout: 10_000, ...options })
    // A lost connection also fails the query in flight, or the next one.
    return client.on('error', () => {})
  } catch (error) {
    const code = codeOf(error) ?? ''
    throw new HarnessError({
      code: code.startsWith('ER_ACCESS_DENIED') ? 'sign-in-refused' : 'unreachable',
      message: `Could not connect to MySQL at ${serverName(url)}: ${factsOf(error).message || code}`,
      hint: HINTS[code] ?? 'Check that the server is running, and any url that the config gives it',
    })
  }
}

/** The client has the driver's defaults, unless `options` says otherwise. */
export async function withClient<T>(
  url: string,
  work: (client: Client) => Promise<T>,
  options: ConnectionOptions = {},
): Promise<T> {
  const client = await connect(url, options)
  try {
    return await work(client)
  } finally {
    await disconnect(client)
  }
}

/** For harness's own statements, whose failure would otherwise pass for a bug. `timeout` is in seconds, to connect. */
export function administer<T>(url: string, work: (client: Client) => Promise<T>, timeout: number = 10): Promise<T> {
  return withClient(url, work, { ...OWN, connectTimeout: timeout * 1000 }).catch((error) => {
    if (!isRefusal(error)) throw error
    const message = `MySQL at ${serverName(url)} refused: ${error.message}`
    throw new HarnessError({ code: 'database-refused', message, hint: HINTS[error.code] })
  })
}

/** A connection that is lost already can't say goodbye. */
export function disconnect(client: Client): Promise<void> {
  return client.end().catch(() => client.destroy())
}

export function isRefusal(error: unknown): error is Refusal {
  return error instanceof Error && 'sqlMessage' in error && error.sqlMessage !== undefined
}

/** The rows of one statement. Each `?` stands for one of `values`, and each `??` for a name. */
export async function select<Row>(client: Client, sql: string, values?: unknown[]): Promise<Row[]> {
  return (await client.query(sql, values))[0] as Row[]
}

/** Several statements in one round trip, on one of harness's own connections. Returns the rows of each. */
export async function queries<Row>(client: Client, statements: string[]): Promise<Row[][]> {
  if (statements.length === 0) return []
  const [results] = await client.query(statements.join(';\n'))
  return (statements.length > 1 ? results : [results]) as Row[][]
}

/** A name, or a database and a name in it, as SQL. */
export function quoted(...names: string[]): string {
  return names.map((name) => `\`${name.replaceAll('`', '``')}\``).join('.')
}

/** The driver would take every parameter for an option of its own, and warn of those that are other clients'. */
function optionsOf(url: string): ConnectionOptions {
  const { hostname, port, username, password, searchParams } = new URL(url)
  const mode = (searchParams.get('ssl-mode') ?? searchParams.get('sslmode') ?? '').toLowerCase()
  return {
    host: decodeURIComponent(hostname).replace(/^\[|\]$/g, ''),
    port: Number(port || 3306),
    socketPath: searchParams.get('socket') ?? searchParams.get('socketPath') ?? undefined,
    user: decodeURIComponent(username),
    password: decodeURIComponent(password),
    database: databaseIn(url) || undefined,
    // MySQL's first sign-in needs TLS or the server's key, which is safe to fetch only on this machine.
    allowPublicKeyRetrieval:
      ['127.0.0.1', 'localhost', '[::1]'].includes(hostname) || searchParams.get('allowPublicKeyRetrieval') === 'true',
    ssl: /^(require|verify)/.test(mode) ? { rejectUnauthorized: mode.startsWith('verify') } : undefined,
  }
}
