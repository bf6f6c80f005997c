import type { Group } from './groups.ts'
import { tagsOf } from './tags.ts'
import type { Owner } from './owner.ts'
import { system } from '../process/system/system.ts'
import type { ProcessEntry } from '../process/system/types.ts'

/** A process proved to be an owner's, and the name of the group that it descends from. */
export interface Member extends ProcessEntry {
  name: string
}

export interface Search {
  owner: Pick<Owner, 'nonce' | 'supervisor' | 'leave' | 'root'>
  groups: Group[]
  /** The supervisor was alive a moment ago, and with it each leader not recorded as ended, so no number has been reused. */
  recent?: boolean
  /** Members from an earlier search, which may since have lost the parent that proved them. */
  known?: Member[]
}

/** An owner's processes: those with its mark, its groups' members, and their descendants. Never by name or port. */
export function findMembers({ owner, groups, recent = false, known = [] }: Search): Member[] {
  const table = system.processes()
  const candidates = table.filter(({ pid, started }) => started >= owner.supervisor.started && pid !== process.pid)
  const tags = tagsOf(candidates.map(({ pid }) => pid))
  const prefix = `${owner.nonce}.`
  // Another owner's mark is a wall: that process and all below it are somebody else's to end.
  const open = candidates.filter(({ pid }) => tags.get(pid)?.startsWith(prefix) ?? true)

  const byPid = new Map(table.map((entry) => [entry.pid, entry]))
  const children = index(open, 'parent')
  const groupMates = index(open, 'group')
  const leaders = new Map(groups.map((group) => [group.leader.pid, group]))
  const members = new Map<number, Member>()
  const add = (entries: ProcessEntry[] = [], name: string): void => {
    for (const entry of entries) if (!members.has(entry.pid)) members.set(entry.pid, { ...entry, name })
  }

  for (const entry of open) {
    const tag = tags.get(entry.pid)
    if (tag) add([entry], tag.slice(prefix.length))
  }
  const left = groups.flatMap(({ orphans = [], name }) => orphans.map((orphan) => ({ ...orphan, name })))
  for (const { pid, started, name } of [...known, ...left]) {
    const entry = byPid.get(pid)
    if (entry?.started === started) add([entry], name)
  }
  for (const { leader, name, orphans } of groups) {
    const holder = byPid.get(leader.pid)
    if (holder ? holder.started === leader.started : recent && !orphans) add(groupMates.get(leader.pid), name)
  }
  // A Map's iterator also visits what is added on the way.
  for (const { pid, group, name } of members.values()) {
    add(children.get(pid), name)
    if (group !== pid && !leaders.has(group)) continue
    add(groupMates.get(group), name)
    groupMates.delete(group)
  }
  return withoutSpared([...members.values()], owner, leaders)
}

export function isSpared(command: string, { leave, root }: Search['owner']): boolean {
  const text = root ? command.replaceAll(root, '.') : command
  return leave.some((pattern) => new RegExp(pattern).test(text))
}

/** Drops the processes that match `leave`, and their descendants. A service's own leader is never spared. */
function withoutSpared(members: Member[], owner: Search['owner'], leaders: Map<number, Group>): Member[] {
  if (owner.leave.length === 0) return members
  const children = index(members, 'parent')
  const commands = system.commands(members.map(({ pid }) => pid).filter((pid) => !leaders.has(pid)))
  const spared = new Set([...commands].filter(([, text]) => isSpared(text, owner)).map(([pid]) => pid))
  for (const pid of spared) for (const child of children.get(pid) ?? []) spared.add(child.pid)
  return members.filter(({ pid }) => !spared.has(pid))
}

function index(entries: ProcessEntry[], key: 'parent' | 'group'): Map<number, ProcessEntry[]> {
  const map = new Map<number, ProcessEntry[]>()
  for (const entry of entries) {
    if (!map.get(entry[key])?.push(entry)) map.set(entry[key], [entry])
  }
  return map
}
