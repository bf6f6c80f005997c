import { spawn, type ChildProcess } from 'node:child_process'
import { closeSync, openSync } from 'node:fs'
import { dirname } from 'node:path'
import { privateDir } from '../home/paths.ts'
import { endMembers } from './end.ts'
import { findMembers, type Member, type Search } from './find.ts'
import { DEFAULT_STOP, markPath, recordGroup, type Group, type Stop } from './groups.ts'
import { MARK_DESCRIPTOR, MARK_VARIABLE } from './marks.ts'
import { identify, type Owner } from './owner.ts'
import type { Variables } from '../process/shell.ts'
import { groupExists } from '../process/signal.ts'

/** A program to start as the leader of a new group. */
export interface Launch {
  file: string
  args: string[]
  cwd: string
  env: Variables
  uid?: number
  gid?: number
  stop?: Stop
  /** The groups that must outlast this one. */
  needs?: string[]
}

type Stream = number | 'ignore' | 'pipe'

/** The processes of one owner, as seen by the supervisor that starts them. */
export class Scope {
  readonly dir: string
  readonly owner: Owner
  readonly #groups = new Map<string, Group>()
  readonly #endings = new Map<string, Promise<unknown>>()
  #closing = false

  constructor(dir: string, owner: Owner) {
    this.dir = dir
    this.owner = owner
  }

  /** Starts a marked process in a session of its own. `name` is a file name, unique among running groups. */
  spawn(name: string, launch: Launch, stdio: [Stream, Stream, Stream]): ChildProcess {
    const { file, args, cwd, uid, gid, stop = DEFAULT_STOP, needs = [] } = launch
    const path = markPath(this.dir, this.owner.nonce, name)
    privateDir(dirname(path))
    const mark = openSync(path, 'a', 0o600)
    const unused = Array<Stream>(MARK_DESCRIPTOR - stdio.length).fill('ignore')
    const env = { ...launch.env, ...this.markFor(name) }
    const child = spawn(file, args, { cwd, env, uid, gid, detached: true, stdio: [...stdio, ...unused, mark] })
    closeSync(mark)
    if (child.pid !== undefined) this.adopt(name, child, stop, needs)
    return child
  }

  /** The variable that marks a process started by other means, such as a library. */
  markFor(name: string): Variables {
    return { [MARK_VARIABLE]: `${this.owner.nonce}.${name}` }
  }

  /** Records a detached child, started by other means, as the leader of a group. */
  adopt(name: string, child: ChildProcess, stop: Stop = DEFAULT_STOP, needs: string[] = []): void {
    if (child.pid === undefined) return
    const group: Group = { name, leader: identify(child.pid), stop, needs }
    this.#groups.set(name, group)
    recordGroup(this.dir, this.owner.nonce, group)
    child.once('exit', () => {
      if (this.#closing || this.#groups.get(name) !== group) return
      const search = { owner: this.owner, groups: [group], recent: true }
      const left = groupExists(group.leader.pid) && !this.#endings.has(name) ? findMembers(search) : []
      group.orphans = left.filter((member) => member.name === name)
      recordGroup(this.dir, this.owner.nonce, group)
    })
  }

  /** The running processes of one group, or of all. */
  members(name?: string): Member[] {
    return findMembers(this.#search()).filter((member) => name === undefined || member.name === name)
  }

  /** Ends the named groups, and returns the processes that were still running. */
  async end(names: string[]): Promise<Member[]> {
    // An earlier ending that is still searching would take the group's next run for a straggler.
    const earlier = names.flatMap((name) => this.#endings.get(name) ?? [])
    const ending = Promise.allSettled(earlier).then(() => endMembers(this.#search(), names))
    for (const name of names) this.#endings.set(name, ending)
    try {
      return await ending
    } finally {
      for (const name of names) if (this.#endings.get(name) === ending) this.#endings.delete(name)
    }
  }

  /** What the final cleanup searches with. It comes from memory, since the records may have been deleted. */
  close(): Search {
    this.#closing = true
    return this.#search()
  }

  #search(): Search {
    return { owner: this.owner, groups: [...this.#groups.values()] }
  }
}
