import { groupExists, wholeGroup } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import type { Checkpoint, ProcessEntry } from '../process/system/types.ts'
import { matchesLeave, orphansOfSessions, servedBy, sharedDaemonName, type SparedDaemon } from './daemons.ts'
import type { Group } from './groups.ts'
import { MARK_VARIABLE } from './marks.ts'
import type { Owner } from './owner.ts'
import { tagsOf } from './tags.ts'

/** A process proved to be an owner's, and the name of the group that it descends from. */
export interface Member extends ProcessEntry {
  name: string
}

export interface Search {
  owner: Pick<Owner, 'nonce' | 'supervisor' | 'leave' | 'root'>
  groups: Group[]
  /** Members from an earlier search, which may since have lost the parent that proved them. */
  known?: Member[]
  /** From before the owner started its first process. */
  since?: Checkpoint
  /** Does without the slowest way of finding them. */
  quick?: boolean
}

export interface Found {
  /** The processes to end. */
  members: Member[]
  /** Those too, and the spared ones. */
  all: Member[]
  /** The shared daemons among the spared, other than those that `leave` names. */
  daemons: SparedDaemon[]
  /** False where processes can't be listed. `members` then stands for the groups alone. */
  complete: boolean
}

/** An owner's processes: those with its mark, its groups' members, and their descendants. Never by name or port. */
export async function findMembers(search: Search): Promise<Found> {
  const { owner, groups } = search
  const table = await system.processes(owner.supervisor, search.since)
  if (!table) return withoutListing(groups)
  const leaders = new Set(groups.map(({ leader }) => leader.pid))
  const all = await membersIn(
    table.filter(({ pid }) => pid !== process.pid),
    search,
  )
  if (!all) return withoutListing(groups)
  // A service's own leader is never spared, and a shared daemon only once it has left the group.
  const maySpare = all.filter(({ pid, group }) => (owner.leave.length > 0 ? !leaders.has(pid) : !leaders.has(group)))
  const commands = await system.commands(maySpare.map(({ pid }) => pid))
  if (!commands) return withoutListing(groups)
  const isOrphan = ({ parent, group }: Member): boolean => !leaders.has(group) && !all.some(({ pid }) => pid === parent)
  const daemons: SparedDaemon[] = []
  const listed: SparedDaemon[] = []
  for (const { pid, group } of maySpare) {
    const command = commands.get(pid) ?? ''
    const name = leaders.has(group) ? undefined : sharedDaemonName(command)
    if (matchesLeave(command, owner)) listed.push({ name: command, pid })
    else if (name) daemons.push({ name, pid })
  }
  daemons.push(...(await orphansOfSessions(daemons, maySpare.filter(isOrphan), commands)))
  const spared = servedBy([...listed, ...daemons], all, owner.nonce)
  return { members: all.filter(({ pid }) => !spared.has(pid)), all, daemons, complete: true }
}

async function membersIn(table: ProcessEntry[], search: Search): Promise<Member[] | undefined> {
  const { owner, groups, known = [], quick } = search
  const tags = await tagsOf(table, { nonce: owner.nonce, names: groups.map(({ name }) => name), quick })
  const prefix = `${owner.nonce}.`
  // Another owner's mark is a wall: that process and all below it are somebody else's to end.
  const open = table.filter(({ pid }) => tags.get(pid)?.startsWith(prefix) ?? true)
  const byPid = new Map(open.map((entry) => [entry.pid, entry]))
  const children = index(open, 'parent')
  const groupMates = index(open, 'group')
  const leaders = new Set(groups.map(({ leader }) => leader.pid))
  const members = new Map<number, Member>()

  /** Adds processes with their descendants, and with the rest of any group that one of them leads. */
  const add = (entries: ProcessEntry[] = [], name: string): void => {
    const queue = [...entries]
    for (const entry of queue) {
      if (members.has(entry.pid)) continue
      const own = tags.get(entry.pid)?.slice(prefix.length)
      members.set(entry.pid, { ...entry, name: own || name })
      queue.push(...(children.get(entry.pid) ?? []))
      if (entry.group !== entry.pid && !leaders.has(entry.group)) continue
      queue.push(...(groupMates.get(entry.group) ?? []))
      groupMates.delete(entry.group)
    }
  }

  for (const { leader, name, live } of groups) {
    const holder = table.find(({ pid }) => pid === leader.pid)
    if (holder ? system.isSame(holder, leader) : live) add(groupMates.get(leader.pid), name)
  }
  const remembered = groups.flatMap(({ descendants = [], name }) => descendants.map((id) => ({ ...id, name })))
  for (const id of [...known, ...remembered]) {
    const entry = byPid.get(id.pid)
    if (entry && system.isSame(entry, id)) add([entry], id.name)
  }
  const marked = open.filter(({ pid }) => tags.has(pid) && !members.has(pid))
  // `ps` prints arguments and variables as one text, and a search for the mark must not pass for having it.
  const commands = await system.commands(marked.map(({ pid }) => pid))
  if (!commands) return undefined
  for (const entry of marked) {
    const tag = tags.get(entry.pid) ?? ''
    if (commands.get(entry.pid)?.includes(`${MARK_VARIABLE}=${tag}`) === false) add([entry], tag.slice(prefix.length))
  }
  return [...members.values()]
}

/** Without a listing, as in a sandbox that won't run `ps`, a group that is known to be live can still be signalled. */
function withoutListing(groups: Group[]): Found {
  const members = groups
    .filter(({ leader, live }) => live && groupExists(leader.pid))
    .map(({ leader, name }) => ({ ...wholeGroup(leader.pid), parent: 0, group: leader.pid, name }))
  return { members, all: members, daemons: [], complete: false }
}

function index(entries: ProcessEntry[], key: 'parent' | 'group'): Map<number, ProcessEntry[]> {
  const map = new Map<number, ProcessEntry[]>()
  for (const entry of entries) {
    if (!map.get(entry[key])?.push(entry)) map.set(entry[key], [entry])
  }
  return map
}
