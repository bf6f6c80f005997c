import { execFile, spawnSync } from 'node:child_process'
import { expecting } from '../../errors/expected.ts'
import { presenceOf } from './presence.ts'
import type { System } from './types.ts'

/** Milliseconds after which a tool counts as having failed. */
const TOOL_TIMEOUT = 10_000
/** `ps` rounds a start time down to the second, and Linux's may be one more second out. */
const ROUNDING = 2000
const LAUNCHD = 1
const ROW = /^ *(\d+) +(\d+) +(\d+) +(\S+) +(\w+ +\w+ +\d+ +[\d:]+ +\d+) *(.*)$/gm
/** A listener such as `*:3000`, or a loopback connection such as `[::1]:50123->[::1]:5432`. */
const SOCKET = /^[^>]*:(\d+)(?:->(?:127\.0\.0\.1|\[::1\]|\[::(?:ffff:)?127\.0\.0\.1\]):(\d+))?$/

/** macOS, through `ps` and `lsof`. A run of either takes tens of milliseconds, so each answers all that it can. */
export function psSystem(path: string = '/bin:/usr/bin:/sbin:/usr/sbin'): System {
  const options = {
    env: { PATH: path, LC_ALL: 'C', TZ: 'UTC' },
    encoding: 'utf8',
    maxBuffer: Infinity,
    timeout: TOOL_TIMEOUT,
    killSignal: 'SIGKILL',
  } as const
  /** From the latest listing, each process's command, followed by its environment unless the system hides that. */
  let texts = new Map<number, string>()

  const askNow = (tool: string, ...args: string[]): string =>
    spawnSync(tool, args, { ...options, stdio: ['ignore', 'pipe', 'ignore'] }).stdout ?? ''

  /** The tools exit 1 when nothing matches and 0 after some failures, so only their output counts. */
  const ask = (tool: string, args: string[]): Promise<string> =>
    new Promise<string>((resolve) => execFile(tool, args, options, (_, stdout) => resolve(stdout)).stdin?.destroy())
      // A sandbox's refusal to run a setuid program is thrown at once.
      .catch((error) => expecting(['EPERM', 'ENOMEM'])(error) ?? '')

  /** This process is always asked for too: an answer without it is a failure. */
  async function column(name: string, pids: number[]): Promise<Map<number, string> | undefined> {
    if (pids.length === 0) return new Map()
    const table = await ask('ps', ['-ww', '-o', 'pid=', '-o', `${name}=`, '-p', [process.pid, ...pids].join(',')])
    const rows = new Map([...table.matchAll(/^ *(\d+) +(.*)$/gm)].map(([, pid, row = '']) => [Number(pid), row.trim()]))
    if (!rows.has(process.pid)) return undefined
    if (!pids.includes(process.pid)) rows.delete(process.pid)
    return rows
  }

  /** `-b` keeps lsof away from calls that block on an unreachable mount. */
  async function lsof(filters: string[]): Promise<[pid: number, name: string][]> {
    const blocks = (await ask('lsof', ['-bnPw', '-Fpn', '-a', ...filters])).split(/^p/m)
    return blocks.flatMap((block) =>
      [...block.matchAll(/^n(.*)$/gm)].map(([, name = '']): [number, string] => [parseInt(block), name]),
    )
  }

  const system: System = {
    machine: once(() => /"IOPlatformUUID" = "(.+)"/.exec(askNow('ioreg', '-rd1', '-c', 'IOPlatformExpertDevice'))?.[1]),
    boot: once(() => askNow('sysctl', '-n', 'kern.bootsessionuuid').trim()),
    // Not empty: harness 0.1 can't check the ids below, and leaves alone what is in a namespace other than its own.
    namespace: () => 'none',
    // The time at which it was seen running. Whatever has the pid later started after that.
    identify: (pid) => ({ pid, started: wallClock() }),
    isSame: (entry, id) => entry.pid === id.pid && entry.started <= id.started,
    mayBeRunning: ({ pid }) => presenceOf(pid) !== 'none',

    checkpoint: () => undefined,

    async processes(ancestor) {
      const columns = ['pid', 'ppid', 'pgid', 'stat', 'lstart', 'command'].flatMap((name) => ['-o', `${name}=`])
      const rows = [...(await ask('ps', ['-A', '-E', '-ww', ...columns])).matchAll(ROW)]
      const listed = new Map<number, string>()
      const entries = rows.flatMap(([, pid, parent, group, state, date, text = '']) => {
        if (state?.startsWith('Z')) return []
        const started = Date.parse(`${date} UTC`)
        const entry = { pid: Number(pid), parent: Number(parent), group: Number(group), started }
        listed.set(entry.pid, text)
        return entry
      })
      if (!entries.some(({ pid }) => pid === process.pid)) return undefined
      texts = listed
      return entries.filter(({ started }) => started >= (ancestor?.started ?? 0) - ROUNDING)
    },

    async running(ids) {
      const candidates = ids.filter((id) => system.mayBeRunning(id))
      if (candidates.length === 0) return []
      const table = await system.processes()
      const byPid = new Map(table?.map((entry) => [entry.pid, entry]))
      return table && candidates.filter((id) => system.isSame(byPid.get(id.pid) ?? { pid: 0, started: 0 }, id))
    },

    variables: (entries, name) =>
      new Map(
        entries.flatMap((entry) => {
          const pair = texts
            .get(entry.pid)
            ?.split(' ')
            .findLast((word) => word.startsWith(`${name}=`))
          return pair ? [[entry.pid, pair.slice(name.length + 1)] as const] : []
        }),
      ),

    lockLimits: () => new Map(),

    async descriptors(entries, descriptor) {
      // Any other process can be told by its parent.
      const orphans = entries.filter(({ parent }) => parent === LAUNCHD).map(({ pid }) => pid)
      return new Map(orphans.length > 0 ? await lsof(['-p', orphans.join(','), '-d', String(descriptor)]) : [])
    },

    commands: (pids) => column('command', pids),

    async listeners(pids, only) {
      if (pids.length === 0) return []
      const found = await lsof(['-p', pids.join(','), only ? `-iTCP:${only}` : '-iTCP', '-sTCP:LISTEN'])
      // lsof prints nothing both when nothing listens and when it fails. This process's stdin tells the two apart.
      if (found.length === 0 && (await lsof(['-p', String(process.pid), '-d', '0'])).length === 0) return undefined
      return found.map(([pid, address]) => ({ pid, port: Number(address.split(':').at(-1)) }))
    },

    listenerInGroup: async (leader, port) =>
      (await lsof(['-g', String(leader), `-iTCP:${port}`, '-sTCP:LISTEN']))[0]?.[0],

    async sockets(pids) {
      const found = pids.length > 0 ? await lsof(['-p', pids.join(','), '-iTCP', '-sTCP:LISTEN,ESTABLISHED']) : []
      return found.flatMap(([pid, name]) => {
        const [, port, peer] = SOCKET.exec(name) ?? []
        return port ? { pid, port: Number(port), ...(peer && { peer: Number(peer) }) } : []
      })
    },

    socketActivity: () => undefined,

    hidesSockets: async (pids) => pids.some((pid) => presenceOf(pid) === 'forbidden'),

    cpuTimes: async (pids) =>
      new Map([...((await column('time', pids)) ?? [])].map(([pid, time]) => [pid, secondsIn(time)])),

    ageOf: ({ started }) => (wallClock() - started) / 1000,

    memory: async (pids) =>
      new Map([...((await column('rss', pids)) ?? [])].map(([pid, kilobytes]) => [pid, 1024 * Number(kilobytes)])),
  }
  return system
}

/** `1:02.50` is 62.5. */
function secondsIn(time: string): number {
  return time.split(':').reduce((sum, part) => 60 * sum + parseFloat(part), 0)
}

function once(ask: () => string | undefined): () => string {
  let answer: string | undefined
  return () => (answer ??= ask() ?? '')
}

let now: (() => number) | undefined

/** The library runs inside tests that replace `Date`, which a new context has untouched. */
function wallClock(): number {
  now ??= process.getBuiltinModule('node:vm').runInNewContext('Date.now') as () => number
  return now()
}
