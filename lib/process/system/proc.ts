import { existsSync, readdirSync } from 'node:fs'
import { hostname, uptime } from 'node:os'
import { presenceOf } from './presence.ts'
import { descriptorsOf, link, read } from './proc-files.ts'
import { listeners, socketActivity, sockets } from './proc-sockets.ts'
import type { Checkpoint, ProcessEntry, ProcessId, System } from './types.ts'

/** Too few new processes to go round the usual 32,768 pids, even with most of those in use. */
const FEWER_THAN_A_ROUND = 4000

/** The unit of the times in /proc, on every architecture that Node runs on. */
const TICKS_PER_SECOND = 100

/** Linux, through /proc. */
export const procSystem: System = {
  machine: () => read('/etc/machine-id')?.trim() || hostname(),
  boot: () => read('/proc/sys/kernel/random/boot_id')?.trim() ?? '',
  namespace: (kind) => link(`/proc/self/ns/${kind}`) ?? '',
  // One that has already ended gets start time 0.
  identify: (pid) => ({ pid, started: entry(pid)?.started ?? 0 }),
  isSame: (one, other) => one.pid === other.pid && one.started === other.started,
  mayBeRunning,
  checkpoint,
  async processes(ancestor, since) {
    const pids = readdirSync('/proc').map(Number)
    const newest = lastOlderPid(since)
    return pids
      .flatMap((pid) => (pid > newest && entry(pid)) || [])
      .filter(({ started }) => started >= (ancestor?.started ?? 0))
  },
  running: async (ids) => ids.filter(mayBeRunning),
  variables: (entries, name) =>
    collect(pidsOf(entries), (pid) =>
      read(`/proc/${pid}/environ`)
        ?.split('\0')
        .find((pair) => pair.startsWith(`${name}=`))
        ?.slice(name.length + 1),
    ),
  lockLimits: (pids) =>
    collect(pids, (pid) => Number(read(`/proc/${pid}/limits`)?.match(/^Max file locks +(\d+)/m)?.[1]) || undefined),
  descriptors: async (entries, descriptor) =>
    collect(pidsOf(entries), (pid) => link(`/proc/${pid}/fd/${descriptor}`)?.replace(/ \(deleted\)$/, '')),
  commands: async (pids) => collect(pids, (pid) => read(`/proc/${pid}/cmdline`)?.replaceAll('\0', ' ').trim()),
  listeners: async (pids, only) => listeners(pids, only),
  async listenerInGroup(leader, port) {
    // A connection that the caller has just begun goes first, so that the server works on it meanwhile.
    await new Promise(setImmediate)
    // The server is usually the leader or one of the next few pids, which spares a search of every process.
    // The last is tried first, since some of the others may be its threads.
    const near = [3, 2, 1, 0].map((step) => leader + step).filter((pid) => entry(pid)?.group === leader)
    return listeners(near, port)[0]?.pid
  },
  sockets: async (pids) => sockets(pids),
  socketActivity,
  hidesSockets: async (pids) => pids.some((pid) => !descriptorsOf(pid) && entry(pid) !== undefined),
  cpuTimes: async (pids) =>
    collect(pids, (pid) => {
      const [user, kernel] = statOf(pid)?.slice(11) ?? []
      return user === undefined ? undefined : (Number(user) + Number(kernel)) / TICKS_PER_SECOND
    }),
  ageOf: ({ started }) => uptime() - started / TICKS_PER_SECOND,
  memory: async (pids) =>
    collect(pids, (pid) => 1024 * Number(read(`/proc/${pid}/smaps_rollup`)?.match(/^Pss: +(\d+)/m)?.[1] ?? 0)),
}

/** A sandbox may make a pid namespace and leave /proc as it was, numbering every process differently. */
export function showsOurPids(): boolean {
  return link('/proc/self') === String(process.pid)
}

/** Linux where /proc can't be used for processes. Only what a signal tells is known. */
export const blindSystem: System = {
  ...procSystem,
  identify: (pid) => ({ pid, started: 0 }),
  mayBeRunning: ({ pid }) => presenceOf(pid) !== 'none',
  processes: async () => undefined,
  running: async (ids) => (ids.some(({ pid }) => presenceOf(pid) !== 'none') ? undefined : []),
  commands: async (pids) => (pids.length > 0 ? undefined : new Map()),
  listeners: async () => undefined,
  listenerInGroup: async () => undefined,
  sockets: async () => [],
  memory: async () => new Map(),
}

function checkpoint(): Checkpoint | undefined {
  const pid = Number(read('/proc/sys/kernel/ns_last_pid'))
  const forks = Number(/^processes (\d+)/m.exec(read('/proc/stat') ?? '')?.[1])
  return pid && forks ? { pid, forks } : undefined
}

/** Pids rise until they start over, so all that has started since a checkpoint lies above its pid, unless they have. */
function lastOlderPid(since: Checkpoint | undefined): number {
  const now = since && checkpoint()
  return now && now.pid >= since.pid && now.forks - since.forks < FEWER_THAN_A_ROUND ? since.pid : 0
}

function mayBeRunning({ pid, started }: ProcessId): boolean {
  const found = entry(pid)
  // /proc may hide other users' processes.
  return found ? found.started === started : !existsSync(`/proc/${pid}`) && presenceOf(pid) === 'forbidden'
}

function pidsOf(entries: ProcessEntry[]): number[] {
  return entries.map(({ pid }) => pid)
}

/** The fields after the process's name, which may itself hold spaces and brackets. */
function statOf(pid: number): string[] | undefined {
  const stat = read(`/proc/${pid}/stat`)
  return stat ? stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20) : undefined
}

function entry(pid: number): ProcessEntry | undefined {
  const fields = statOf(pid)
  if (!fields) return undefined
  // A process whose main thread has ended shows as a zombie while its other threads still hold its sockets.
  if (/[ZX]/.test(fields[0] ?? '') && Number(fields[17]) <= 1) return undefined
  return { pid, parent: Number(fields[1]), group: Number(fields[2]), started: Number(fields[19]) }
}

function collect<T>(pids: number[], valueOf: (pid: number) => T | undefined): Map<number, T> {
  const values = new Map<number, T>()
  for (const pid of pids) {
    const value = valueOf(pid)
    if (value !== undefined) values.set(pid, value)
  }
  return values
}
