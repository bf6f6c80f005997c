import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Database } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { privateDir } from '../../home/paths.ts'
import type { Launch, Scope } from '../../ownership/scope.ts'
import type { Variables } from '../../process/shell.ts'
import { baseOf, type Programs } from './programs.ts'
import { optionsOf, THROWAWAY } from './settings.ts'

/** A private server. All its files, even temporary ones, are in `dir`. */
export interface Server {
  programs: Programs
  database: Database
  dir: string
}

export const READY_LINE = 'ready for connections'

/** The next step for a server that fails to start, by what its log says. */
export const START_HINTS: [sign: string, hint: string][] = [
  ...['unknown variable', 'unknown option', 'while setting value', 'Unknown collation', 'lower_case_table_names'].map(
    (sign): [string, string] => [sign, "Correct the database's settings in the config"],
  ),
  [
    'Permission denied',
    'If AppArmor confines mysqld, as on Ubuntu, allow it HARNESS_HOME, or name another in database.bin',
  ],
]

/** Dumps name either as the definer of their views and routines. */
const ACCOUNTS = ["root@'localhost'", "root@'%'"]

export function serverUrl(port: number, password: string, database: string = ''): string {
  return `mysql://root:${password}@127.0.0.1:${port}/${encodeURIComponent(database)}`
}

/** Makes the files of a new server. */
export async function initialize(scope: Scope, server: Server): Promise<void> {
  const { programs, database } = server
  const options = [...placesOf(server), ...optionsOf(programs, database, THROWAWAY)]
  const launch = launchOf(server, [...options, ...asRoot(), '--initialize-insecure'])
  if (programs.product === 'MariaDB') {
    launch.file = installerOf(programs)
    // Root can then sign in only by a socket, which the server never has.
    const accounts = ['--auth-root-authentication-method=socket', '--auth-root-socket-user=root']
    launch.args = ['--no-defaults', ...options, ...accounts, '--skip-test-db', '--force']
  }
  const { runToEnd } = await import('../../ownership/command.ts')
  const { failure, tail } = await runToEnd(scope, launch)
  if (failure) throw startError(programs, `could not make its files: it ${failure}`, tail)
}

/** The server takes `password` before it accepts a connection, so the one in its files never opens it. */
export function serverLaunch(server: Server, port: number, password: string, settings?: Variables): Launch {
  const { programs, database, dir } = server
  const first = join(dir, 'start.sql')
  const statements = ACCOUNTS.flatMap((account) => [
    `CREATE USER IF NOT EXISTS ${account} IDENTIFIED BY '${password}'`,
    `ALTER USER ${account} IDENTIFIED BY '${password}'`,
    `GRANT ALL ON *.* TO ${account} WITH GRANT OPTION`,
  ])
  writeFileSync(first, ['SET sql_log_bin = 0', ...statements, ''].join(';\n'), { mode: 0o600 })
  const temporary = privateDir(dir, 'tmp')
  const args = [
    ...optionsOf(programs, database, { secure_file_priv: temporary, ...settings }),
    ...placesOf(server),
    ...asRoot(),
    `--port=${port}`,
    '--bind-address=127.0.0.1',
    // A socket's path has a short limit, and its file would outlive a crash.
    '--socket=',
    `--pid-file=${join(temporary, 'pid')}`,
    `--init-file=${first}`,
  ]
  return { ...launchOf(server, args), stop: { signal: 'SIGTERM', timeout: 30 } }
}

/** Starts a server that needn't survive a crash, as the group `name`. Returns its URL. */
export async function startThrowaway(
  scope: Scope,
  name: string,
  server: Server,
  stop: 'clean' | 'kill',
): Promise<string> {
  const { newPassword, startServer } = await import('../throwaway.ts')
  const password = newPassword()
  const port = await startServer(scope, name, {
    launchOn: (port) => ({
      ...serverLaunch(server, port, password, THROWAWAY),
      stop: { signal: stop === 'kill' ? 'SIGKILL' : 'SIGTERM', timeout: 300 },
    }),
    readyLine: READY_LINE,
    errorFor: (problem, detail) => startError(server.programs, problem, detail),
  })
  return serverUrl(port, password)
}

function launchOf({ programs, dir }: Server, args: string[]): Launch {
  const env = { PATH: '/usr/bin:/bin', LC_ALL: 'C', TZ: 'UTC', TMPDIR: privateDir(dir, 'tmp') }
  return { file: programs.server, args: ['--no-defaults', ...args], cwd: dir, env }
}

function placesOf({ programs, dir }: Server): string[] {
  return [`--basedir=${baseOf(programs)}`, `--datadir=${join(dir, 'data')}`]
}

/** A server refuses to run as root unless it is told to. */
function asRoot(): string[] {
  return process.getuid?.() === 0 ? ['--user=root'] : []
}

function installerOf(programs: Programs): string {
  const paths = ['bin', 'scripts'].map((folder) => join(baseOf(programs), folder, 'mariadb-install-db'))
  const found = paths.find(existsSync)
  if (found) return found
  const hint = "Install MariaDB's whole server package, such as mariadb-server"
  throw new HarnessError({ code: 'no-mysql', message: `${programs.server} has no ${paths[0]}`, hint })
}

function startError({ product, server }: Programs, problem: string, detail: string[]): HarnessError {
  const known = START_HINTS.find(([sign]) => detail.some((line) => line.includes(sign)))
  const hint = known?.[1] ?? `It is ${server}. To use another, name its folder in database.bin`
  return new HarnessError({ code: 'service-failed', message: `${product} ${problem}`, detail, hint })
}
