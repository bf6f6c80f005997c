import { spawn, type ChildProcess, type SpawnOptions } from 'node:child_process'
import { closeSync, openSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { privateDir } from '../home/paths.ts'
import type { Variables } from '../process/shell.ts'
import { allReaped, groupExists } from '../process/signal.ts'
import { hasProc, system } from '../process/system/system.ts'
import type { Checkpoint } from '../process/system/types.ts'
import { outerSessions, type SparedDaemon } from './daemons.ts'
import { endMembers, REAP_TIMEOUT } from './end.ts'
import { findMembers, type Found, type Member, type Search } from './find.ts'
import { DEFAULT_STOP, markPath, recordedGroups, recordGroup, type Group, type Stop } from './groups.ts'
import { joinLifeline } from './lifeline.ts'
import { MARK_DESCRIPTOR, MARK_VARIABLE, withLimitMark } from './marks.ts'
import { processesLifeline, type Owner } from './owner.ts'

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

/** Seconds between listings of descendants: at first, and at most for a run and for a stack that may idle for days. */
const LISTING = { first: 0.4, temporary: 2, lasting: 30 }
/** Milliseconds between looks at a group that has outlived its leader. */
const GROUP_WATCH = 500

/** The processes of one owner, as seen by the supervisor that starts them. */
export class Scope {
  readonly dir: string
  readonly owner: Owner
  /** The shared daemons that were left running when a group was ended, by pid. */
  readonly spared = new Map<number, SparedDaemon>()
  readonly #groups = new Map<string, Group>()
  readonly #endings = new Map<string, Promise<unknown>>()
  readonly #since: Checkpoint | undefined
  #listing: { timer: NodeJS.Timeout; pause: number } | undefined
  #closing = false

  /** `since` is from before the owner's first process, and makes each search shorter. */
  constructor(dir: string, owner: Owner, since?: Checkpoint) {
    this.dir = dir
    this.owner = owner
    this.#since = since
  }

  /** Starts a marked process in a session of its own. `name` is a file name, unique among running groups. */
  spawn(name: string, launch: Launch, stdio: [Stream, Stream, Stream]): ChildProcess {
    return this.spawnWith(spawn, name, launch, stdio)
  }

  /** The same, through a library's own `spawn`. */
  spawnWith<Child>(
    start: (file: string, args: string[], options: SpawnOptions) => Child,
    name: string,
    launch: Launch,
    stdio: [Stream, Stream, Stream],
  ): Child {
    const { cwd, uid, gid, stop = DEFAULT_STOP, needs = [] } = launch
    const [file = '', ...args] = withLimitMark([launch.file, ...launch.args], this.owner.nonce, name)
    const path = markPath(this.dir, this.owner.nonce, name)
    privateDir(dirname(path))
    const inherited = [openSync(path, 'a', 0o600), joinLifeline(processesLifeline(this.dir, this.owner)) ?? []].flat()
    const unused = Array<Stream>(MARK_DESCRIPTOR - stdio.length).fill('ignore')
    const env = { ...launch.env, ...this.markFor(name), ...outerSessions(launch.env) }
    try {
      const child = start(file, args, {
        cwd,
        env,
        uid,
        gid,
        detached: true,
        stdio: [...stdio, ...unused, ...inherited],
      })
      this.adopt(name, child as ChildProcess, stop, needs)
      return child
    } finally {
      for (const descriptor of inherited) closeSync(descriptor)
    }
  }

  /** The variable that marks a process started by other means, such as a library. */
  markFor(name: string): Variables {
    return { [MARK_VARIABLE]: `${this.owner.nonce}.${name}` }
  }

  /** Records a detached child as the leader of a group. */
  adopt(name: string, child: ChildProcess, stop: Stop = DEFAULT_STOP, needs: string[] = []): void {
    if (child.pid !== undefined) this.#watch({ name, leader: system.identify(child.pid), stop, needs }, child)
  }

  find(): Promise<Found> {
    return findMembers(this.#search())
  }

  /** The running processes of one group, or of all. */
  async members(name?: string): Promise<Member[]> {
    return (await this.find()).members.filter((member) => name === undefined || member.name === name)
  }

  /** Ends the named groups, and returns the processes that were still running. */
  async end(names: string[]): Promise<Member[]> {
    // An earlier ending that is still searching would take the group's next run for a straggler.
    const earlier = names.flatMap((name) => this.#endings.get(name) ?? [])
    const ending = Promise.allSettled(earlier).then(() => endMembers(this.#search(), names))
    for (const name of names) this.#endings.set(name, ending)
    try {
      const { members, daemons } = await ending
      for (const daemon of daemons) this.spared.set(daemon.pid, daemon)
      return members
    } finally {
      for (const name of names) if (this.#endings.get(name) === ending) this.#endings.delete(name)
    }
  }

  /** Ends a group whose name is never used again, and keeps no record of it. */
  async remove(name: string): Promise<void> {
    await this.end([name])
    this.#groups.delete(name)
    const path = markPath(this.dir, this.owner.nonce, name)
    for (const file of [path, `${path}.json`]) rmSync(file, { force: true })
  }

  /** Ends a group whose files are to be kept, with `timeout` in place of its own. Tells whether it did without SIGKILL. */
  async endCleanly(name: string, timeout: number): Promise<boolean> {
    const search = this.#search()
    const groups = search.groups.map((group) => ({ ...group, stop: { ...group.stop, timeout } }))
    return (await endMembers({ ...search, groups }, [name])).killed.length === 0
  }

  /** Ends groups that are about to start again, and so must not find their old pids in use. */
  async endForRestart(names: string[]): Promise<void> {
    await allReaped(await this.end(names), REAP_TIMEOUT)
  }

  /** What the final cleanup searches with: memory, as records may be deleted, and what other processes recorded. */
  close(): Search {
    this.#closing = true
    clearTimeout(this.#listing?.timer)
    const others = recordedGroups(this.dir, this.owner.nonce).filter(({ name }) => !this.#groups.has(name))
    return { ...this.#search(), groups: [...this.#groups.values(), ...others] }
  }

  #search(): Search {
    return { owner: this.owner, groups: [...this.#groups.values()], since: this.#since }
  }

  #watch(group: Group, child: ChildProcess): void {
    group.live = true
    this.#groups.set(group.name, group)
    this.#record(group)
    const endOfGroup = (): void => {
      if (groupExists(group.leader.pid)) return void setTimeout(endOfGroup, GROUP_WATCH).unref()
      group.live = false
      this.#record(group)
    }
    child.once('exit', () => {
      endOfGroup()
      if (group.live && !this.#endings.has(group.name)) void this.#rememberDescendants()
    })
    // Linux needs no listing, since the limit marks every descendant there.
    if (!hasProc && this.#listing?.pause !== LISTING.first) this.#listIn(LISTING.first)
  }

  #listIn(pause: number): void {
    clearTimeout(this.#listing?.timer)
    const list = (): void => {
      this.#listIn(Math.min(pause * 2, this.owner.temporary ? LISTING.temporary : LISTING.lasting))
      void this.#rememberDescendants()
    }
    this.#listing = { pause, timer: setTimeout(list, pause * 1000).unref() }
  }

  /** A process that shows no mark and leaves its group can be told only by its parent, and so only while that lives. */
  async #rememberDescendants(): Promise<void> {
    if (this.#closing) return
    const search = this.#search()
    const { members, complete } = await findMembers({ ...search, quick: true })
    for (const group of complete ? search.groups : []) {
      const descendants = members.filter(({ name }) => name === group.name).map(({ pid }) => system.identify(pid))
      if (pidsIn(descendants) === pidsIn(group.descendants)) continue
      group.descendants = descendants
      this.#record(group)
    }
  }

  #record(group: Group): void {
    if (this.#closing || this.#groups.get(group.name) !== group) return
    // A guardian trusts `live` because its own supervisor kept it true. A test's worker may have died long before.
    const live = group.live && this.owner.supervisor.pid === process.pid
    recordGroup(this.dir, this.owner.nonce, { ...group, live })
  }
}

function pidsIn(processes: { pid: number }[] = []): string {
  return processes.map(({ pid }) => pid).join()
}
