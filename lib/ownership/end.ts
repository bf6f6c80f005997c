import { HarnessError } from '../errors/error.ts'
import { allEnded, allReaped, signalAll } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import { findMembers, type Found, type Member, type Search } from './find.ts'
import { DEFAULT_STOP, type Group } from './groups.ts'

/** Seconds that SIGKILL may take, since a process in disk I/O ends only when that returns. */
const KILL_TIMEOUT = 5
/** Seconds for the system to reap an orphan. Some containers' first process never does. */
export const REAP_TIMEOUT = 3
/** Seconds for which a search's pids are trusted not to have been reused. */
const FRESH = 2

/**
 * Ends an owner's processes, or those of the named groups: each group after the ones that need it, with its own
 * stop signal and then SIGKILL. Returns what it found and which of those it had to kill, once a fresh search finds nothing.
 */
export async function endMembers(search: Search, names?: string[]): Promise<Found & { killed: Member[] }> {
  const find = async (known?: Member[]): Promise<Found> => {
    const found = await findMembers({ ...search, known })
    return { ...found, members: found.members.filter(({ name }) => names?.includes(name) ?? true) }
  }
  const first = await find()
  if (first.members.length === 0) return { ...first, killed: [] }
  const killed = await askInOrder(first.members, search.groups)
  // Whatever was forked since the first search, or is still dying.
  let last = await find(first.members)
  const late = last.members
  for (; last.members.length > 0; last = await find(last.members)) {
    signalAll(last.members, 'SIGKILL')
    if (!(await allEnded(last.members, KILL_TIMEOUT))) throw survivorsError(last.members)
  }
  // These had no chance to delete their pid files.
  await allReaped(killed, REAP_TIMEOUT)
  return { ...last, members: first.members, killed: [...killed, ...late] }
}

/** Returns the members that had to be killed. */
async function askInOrder(members: Member[], groups: Group[]): Promise<Member[]> {
  const foundAt = process.uptime()
  const stopping = new Map<string, Promise<Member[]>>()
  const stopNow = async (name: string): Promise<Member[]> => {
    await Promise.all(groups.filter(({ needs }) => needs.includes(name)).map((dependent) => stop(dependent.name)))
    const own = members.filter((member) => member.name === name)
    const isStale = process.uptime() - foundAt > FRESH && own.every(({ pid }) => pid > 0)
    const group = groups.find((candidate) => candidate.name === name)
    return ask((isStale && (await system.running(own))) || own, group)
  }
  const stop = (name: string): Promise<Member[]> => {
    const stopped = stopping.get(name) ?? stopNow(name)
    stopping.set(name, stopped)
    return stopped
  }
  return (await Promise.all([...new Set(members.map(({ name }) => name))].map(stop))).flat()
}

/** The group goes first and then what left it, since a server such as Postgres stops its own workers in order. */
async function ask(members: Member[], group: Group | undefined): Promise<Member[]> {
  const { signal, timeout } = group?.stop ?? DEFAULT_STOP
  const deadline = process.uptime() + timeout
  const inGroup = members.filter((member) => member.group === group?.leader.pid)
  const killed: Member[] = []
  for (const wave of [inGroup, members.filter((member) => !inGroup.includes(member))]) {
    signalAll(wave, signal)
    if (await allEnded(wave, deadline - process.uptime())) continue
    signalAll(wave, 'SIGKILL')
    killed.push(...wave)
  }
  return killed
}

function survivorsError(members: Member[]): HarnessError {
  const pids = members.map(({ pid }) => Math.abs(pid)).join(',')
  return new HarnessError({
    code: 'survivors',
    message: `Could not end every process (pid ${pids})`,
    hint: `They may be another user's, or stuck on a disk. To see them, run ps -fp ${pids}`,
  })
}
