import { HarnessError } from '../errors/error.ts'
import { findMembers, type Member, type Search } from './find.ts'
import { DEFAULT_STOP, type Group } from './groups.ts'
import { allEnded, signalAll } from '../process/signal.ts'

/** Seconds that SIGKILL may take, since a process in disk I/O ends only when that returns. */
const KILL_TIMEOUT = 5

/**
 * Ends an owner's processes, or those of the named groups: each group after the ones that need it, with its own
 * stop signal and then SIGKILL. Returns what it found, once a fresh search finds nothing.
 */
export async function endMembers(search: Search, names?: string[]): Promise<Member[]> {
  const find = (more: Partial<Search>): Member[] =>
    findMembers({ ...search, ...more }).filter(({ name }) => names?.includes(name) ?? true)
  const found = find({})
  if (found.length === 0) return found

  const stopping = new Map<string, Promise<void>>()
  const stop = (name: string): Promise<void> => {
    const dependents = search.groups.filter(({ needs }) => needs.includes(name))
    const group = search.groups.find((candidate) => candidate.name === name)
    const members = found.filter((member) => member.name === name)
    const stopped =
      stopping.get(name) ?? Promise.all(dependents.map((other) => stop(other.name))).then(() => ask(members, group))
    stopping.set(name, stopped)
    return stopped
  }
  await Promise.all([...new Set(found.map(({ name }) => name))].map(stop))

  // Whatever was forked since the first search, or is still dying.
  for (let left = find({ known: found }); left.length > 0; left = find({ known: left })) {
    signalAll(left, 'SIGKILL')
    if (!(await allEnded(left, KILL_TIMEOUT))) throw survivorsError(left)
  }
  return found
}

/** The group goes first and then what left it, since a server such as Postgres stops its own workers in order. */
async function ask(members: Member[], group: Group | undefined): Promise<void> {
  const { signal, timeout } = group?.stop ?? DEFAULT_STOP
  const deadline = process.uptime() + timeout
  const inGroup = members.filter((member) => member.group === group?.leader.pid)
  for (const wave of [inGroup, members.filter((member) => !inGroup.includes(member))]) {
    signalAll(wave, signal)
    if (!(await allEnded(wave, deadline - process.uptime()))) signalAll(wave, 'SIGKILL')
  }
}

function survivorsError(members: Member[]): HarnessError {
  const pids = members.map(({ pid }) => pid).join(',')
  return new HarnessError({
    code: 'survivors',
    message: `Could not end every process (pid ${pids})`,
    hint: `They may be another user's, or stuck on a disk. To see them, run ps -fp ${pids}`,
  })
}
