import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { privateDir } from '../../home/paths.ts'
import type { Launch, Scope } from '../../ownership/scope.ts'
import { keyOf } from '../../worktree/digests.ts'
import type { CopyRequest } from '../store.ts'
import { newPassword, startServer } from '../throwaway.ts'
import { privateAddress, type RedisAddress } from './address.ts'
import { requireBinary } from './binary.ts'

export const READY_LINE = 'Ready to accept connections'

/** What SAVE writes, and a throwaway server loads. */
export const DUMP_FILE = 'dump.rdb'

/** The next step for a server that fails to start, by what its log says. */
export const START_HINTS: [sign: string, hint: string][] = [
  ['FATAL CONFIG FILE ERROR', "Correct the database's settings in the config"],
  ...["Can't handle RDB format", 'Wrong signature trying to load', '.base.rdb: make a backup'].map(
    (sign): [string, string] => [
      sign,
      "Another version of Redis or Valkey wrote this data. Name its folder in the database's bin, or to replace the data, run harness reset",
    ],
  ),
]

const DEFAULTS = {
  save: '',
  // Each write reaches the system before it is answered. With `everysec`, a slow disk holds writes back in the server.
  appendfsync: 'no',
}

const KEPT = { appendonly: 'yes' }

const THROWAWAY = {
  appendonly: 'no',
  save: '',
  // For a reset, during which other clients are to wait, and not be told that the server is loading.
  'enable-debug-command': 'local',
  'loading-process-events-interval-bytes': '2147483647',
}

export interface ServerPlace {
  dir: string
  port: number
  password: string
}

/** The server of a stack's kept data. */
export function keptLaunch(request: CopyRequest, place: ServerPlace): Launch {
  return { ...launchOf(request, place, KEPT), stop: { signal: 'SIGTERM', timeout: 30 } }
}

/** Starts a server that needn't survive a crash, as the group `name`, on the dump in `dir` if there is one. */
export async function startThrowaway(
  request: CopyRequest,
  scope: Scope,
  name: string,
  dir: string,
): Promise<RedisAddress> {
  const password = newPassword()
  const port = await startServer(scope, name, {
    // Asked to stop, it would take up to a tenth of a second to notice.
    launchOn: (port) => ({
      ...launchOf(request, { dir, port, password }, THROWAWAY),
      stop: { signal: 'SIGKILL', timeout: 3 },
    }),
    readyLine: READY_LINE,
    errorFor(problem, detail) {
      const hint = START_HINTS.find(([sign]) => detail.some((line) => line.includes(sign)))?.[1]
      return new HarnessError({ code: 'service-failed', message: `Redis ${problem}`, detail, hint })
    },
  })
  return privateAddress(port, password)
}

/** The settings go into a file, since any user can read a command line. */
function launchOf(request: CopyRequest, { dir, port, password }: ServerPlace, ofKind: object): Launch {
  const { file } = requireBinary(request.project.worktree.root, request.database)
  const own = settingsOf(request)
  // A title would wipe the command line and the variables, by which a process is known.
  const fixed = { bind: '127.0.0.1', port, requirepass: password, 'set-proc-title': 'no' }
  const lines = Object.entries({ ...DEFAULTS, ...own, ...ofKind, ...fixed }).map(
    ([name, value]) => `${name} ${value || '""'}\n`,
  )
  const config = join(privateDir(dir), 'redis.conf')
  writeFileSync(config, lines.join(''), { mode: 0o600 })
  // The server reads neither variable. A change to the last one has the supervisor replace it.
  return { file, args: [config], cwd: dir, env: { LC_ALL: 'C', SETTINGS_KEY: keyOf([own]) } }
}

function settingsOf({ project, database: { key, settings } }: CopyRequest): Record<string, string> {
  const entries = Object.entries(settings).map(([name, value]) => {
    if (!/^[\w.-]+$/.test(name) || /[\r\n]/.test(value)) {
      const message = `${project.file}: ${key}.settings.${name} is not one setting`
      throw new HarnessError({ code: 'config', message, hint: 'Give each a key of its own' })
    }
    return [name.toLowerCase(), value.replace(/^true$/, 'yes').replace(/^false$/, 'no')]
  })
  return Object.fromEntries(entries)
}
