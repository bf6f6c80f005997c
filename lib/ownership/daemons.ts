import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { currentSandbox } from '../process/sandbox.ts'
import type { Variables } from '../process/shell.ts'
import { system } from '../process/system/system.ts'
import type { ProcessEntry } from '../process/system/types.ts'
import { MARK_VARIABLE } from './marks.ts'
import type { Owner } from './owner.ts'
import { tagsOf } from './tags.ts'

/** A daemon that was left running, since other programs of the user's may have come to rely on it. */
export interface SparedDaemon {
  name: string
  pid: number
}

/** A program's folder. An absolute one may have spaces in it, as macOS's often do, but not the start of an argument. */
const FOLDER = String.raw`(\S*/|/(\S| (?![/.-]))*/)?`
const program = (pattern: string): RegExp => new RegExp(`^${FOLDER}(${pattern})(:? |$)`)
const GIT = String.raw`git( -\S+( [^-]\S*)?)*[ -]`

/** Whichever program needs one of these first starts it, and every later one shares it. Known by command line. */
const SHARED_DAEMONS: Record<string, RegExp> = {
  tmux: program('tmux'),
  screen: program('SCREEN'),
  'ssh-agent': program('ssh-agent'),
  'an ssh master': program(String.raw`ssh: .* \[mux\]|ssh( .*)? (-[a-zA-Z]*M[a-zA-Z]*|(-o)?ControlMaster=(yes|auto))`),
  'gpg-agent': program('gpg-agent|dirmngr|keyboxd'),
  watchman: program('watchman'),
  sccache: program('sccache$'),
  adb: program('adb( .*)? fork-server'),
  'git gc': program(`${GIT}(gc|maintenance)`),
  "git's fsmonitor": program(`${GIT}fsmonitor--daemon`),
  "git's credential cache": program(`${GIT}credential-cache--daemon`),
  "Gradle's daemon": / org\.gradle\.launcher\.daemon\.bootstrap\.GradleDaemon\b/,
  "Kotlin's daemon": / org\.jetbrains\.kotlin\.daemon\.KotlinCompileDaemon\b/,
  "Bazel's server": /^(bazel|blaze)\(.*\) /,
  "Nx's daemon": /\/nx\/(dist\/)?src\/daemon\/server\/start\.js$/,
  "Turborepo's daemon": program(String.raw`turbo( -\S+)* daemon`),
}

/** Inside a session of tmux or screen, these hold the pid of the session's server. */
const SESSION_VARIABLES = { TMUX: /,(\d+),\d+$/, STY: /^(\d+)\./ }
/** Lists the servers of the sessions that a program was started in. Any other session was opened from within it. */
const OUTER_SESSIONS = 'HARNESS_SESSIONS'

export function outerSessions(env: Variables): Variables {
  const servers = Object.entries(SESSION_VARIABLES).map(([name, pattern]) => pattern.exec(env[name] ?? '')?.[1])
  return { [OUTER_SESSIONS]: servers.join() }
}

export function sharedDaemonName(command: string): string | undefined {
  return Object.entries(SHARED_DAEMONS).find(([, pattern]) => pattern.test(command))?.[0]
}

export function matchesLeave(command: string, { leave, root }: Pick<Owner, 'leave' | 'root'>): boolean {
  const text = root ? command.replaceAll(root, '.') : command
  return leave.some((pattern) => new RegExp(pattern).test(text))
}

export function sparedNotice({ name, pid }: SparedDaemon): string {
  const sandbox = process.platform === 'linux' ? currentSandbox() : undefined
  return `Left ${name} (pid ${pid}) running${sandbox ? ` until ${sandbox.name} ends` : ', since your other programs may share it'}`
}

/**
 * The `orphans` that may have been started in a session of a spared tmux or screen. A daemon that sets its title, as
 * Redis does, wipes the variables that would tell. What a session starts has no descriptor of ours either.
 */
export async function orphansOfSessions(
  daemons: SparedDaemon[],
  orphans: ProcessEntry[],
  commands: Map<number, string>,
): Promise<SparedDaemon[]> {
  const isServer = ({ pid }: ProcessEntry): boolean =>
    daemons.some((daemon) => daemon.pid === pid && ['tmux', 'screen'].includes(daemon.name))
  const firstServer = Math.min(...orphans.filter(isServer).map(({ started }) => started))
  const later = orphans.filter((orphan) => orphan.started >= firstServer && !isServer(orphan))
  // With no nonce, the limit is not looked at.
  const proved = await tagsOf(later)
  return later.flatMap(({ pid }) => (proved.has(pid) ? [] : { name: commands.get(pid)?.split(' ')[0] ?? '', pid }))
}

/** Those of `entries` that serve the user through one of `daemons`: its descendants, and what its sessions started. */
export function servedBy(daemons: SparedDaemon[], entries: ProcessEntry[], nonce: string): Set<number> {
  const served = new Set(daemons.map(({ pid }) => pid))
  // The server itself may be out of sight, as on macOS, and what the user started there may have lost its parent.
  const isEnding = (server: number): boolean => !served.has(server) && entries.some(({ pid }) => pid === server)
  for (const [name, pattern] of Object.entries(SESSION_VARIABLES)) {
    const values = system.variables(entries, name)
    const outer = system.variables(
      entries.filter(({ pid }) => values.has(pid)),
      OUTER_SESSIONS,
    )
    for (const [pid, value] of values) {
      const server = pattern.exec(value)?.[1]
      if (server && outer.get(pid)?.split(',').includes(server) === false && !isEnding(Number(server))) served.add(pid)
    }
  }
  // Gradle's daemon runs each build's programs with that build's variables, so those with our mark are ours.
  const gradle = daemons.filter(({ name }) => name === "Gradle's daemon").map(({ pid }) => pid)
  const builds = entries.filter(({ parent }) => gradle.includes(parent))
  const marks = system.variables(builds, MARK_VARIABLE)
  // A Set's iterator also visits what is added on the way.
  for (const pid of served) {
    for (const entry of entries) {
      if (entry.parent === pid && !marks.get(entry.pid)?.startsWith(`${nonce}.`)) served.add(entry.pid)
    }
  }
  return served
}

/** Leaves word of what a supervisor's cleanup spared, for the command that asked it to stop. */
export function recordSpared(dir: string, daemons: SparedDaemon[]): void {
  if (daemons.length > 0) unless(UNWRITABLE, () => writeRecord(sparedPath(dir), { daemons }))
}

export function takeSpared(dir: string): SparedDaemon[] {
  const record = unless(UNREADABLE, () => readRecord<{ daemons: SparedDaemon[] }>(sparedPath(dir), ['daemons']))
  rmSync(sparedPath(dir), { force: true })
  return record?.daemons ?? []
}

function sparedPath(dir: string): string {
  return join(dir, 'spared.json')
}
