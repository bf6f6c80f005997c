import { existsSync, rmdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { entriesOf, removeTree } from '../home/paths.ts'
import { allEnded, signalAll } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import { until } from '../process/until.ts'
import { recordSpared, type SparedDaemon } from './daemons.ts'
import { endMembers } from './end.ts'
import type { Search } from './find.ts'
import { discardData, startDir } from './folders.ts'
import { forgetGroups, recordedGroups } from './groups.ts'
import { isLocal, isSameBoot, isWithinReach } from './holder.ts'
import { isHeld, watchLifeline } from './lifeline.ts'
import { isDisowned, processesLifeline, removeOwner, type Owner } from './owner.ts'
import { outOfReachError } from './reach.ts'
import { releaseResources, releaseUnrecorded } from './release.ts'

/** Seconds that a supervisor may take beyond its services' own stop timeouts. */
export const GRACE = 5
/** Seconds for processes that are out of reach to end by themselves, as they do with their sandbox. */
const COLLAPSE = 0.5
/** What tells whose a folder is, and what it has yet to release. */
const RECORDS = ['resources', 'worktree.json', 'owner.json', 'turn.json']

export interface Cleanup {
  /** The resources that were out of reach, whose records stay for a later sweep. */
  pending: string[]
  daemons: SparedDaemon[]
}

/** The one cleanup, run by the supervisor, by its guardian, or by a sweep. It is safe to run twice, or late. */
export async function cleanUp(dir: string, owner: Owner, search?: Search): Promise<Cleanup> {
  const daemons = await endProcesses(dir, owner, search)
  return { daemons, pending: await releaseOwner(dir, owner) }
}

/** The cleanup's first half. It throws while a process may be left, so that nothing else starts on the same data. */
export async function endProcesses(dir: string, owner: Owner, search?: Search): Promise<SparedDaemon[]> {
  // After a reboot, or from another namespace, the recorded pids are strangers'.
  if (isLocal(owner)) {
    const { complete, daemons } = await endMembers(search ?? { owner, groups: recordedGroups(dir, owner.nonce) })
    if (!owner.temporary) recordSpared(dir, daemons)
    if (complete) return daemons
  }
  const allGone = (): boolean => !isHeld(processesLifeline(dir, owner)) || !isSameBoot(owner)
  if (await until(allGone, { timeout: COLLAPSE })) return []
  throw outOfReachError(owner, 'An earlier start has left processes that run')
}

/** The cleanup's second half, once the processes have ended. Returns the resources that were out of reach. */
export async function releaseOwner(dir: string, owner: Owner): Promise<string[]> {
  if (owner.engine && !existsSync(join(dir, 'resources'))) await releaseUnrecorded(owner.engine, owner.nonce)
  if (owner.temporary) return removeWhole(dir)
  const pending = await releaseStart(dir, owner.nonce)
  await removeOwner(dir, owner)
  return pending
}

/** Releases and deletes what lasts only as long as one start. Returns the resources that were out of reach. */
export async function releaseStart(dir: string, nonce: string): Promise<string[]> {
  const pending = await releaseResources(dir, (lifetime) => 'nonce' in lifetime && lifetime.nonce === nonce)
  forgetGroups(dir, nonce)
  removeTree(startDir(dir, nonce))
  return pending
}

/** Ends an owner from outside: its supervisor cleans up if it can, and whatever it leaves is done here. */
export async function endOwner(dir: string, owner: Owner): Promise<string[]> {
  const hadRecord = !isDisowned(dir, owner)
  await endSupervisor(dir, owner)
  // Only a finished cleanup removes the record.
  if (!(hadRecord && isDisowned(dir, owner))) await endProcesses(dir, owner)
  return releaseOwner(dir, owner)
}

/** Deletes a folder in which nothing runs, and releases all that it records. */
export async function removeWhole(dir: string): Promise<string[]> {
  const pending = await releaseResources(dir, () => true)
  discardData(dir)
  const lifelines = entriesOf(dir).filter(isLifeline)
  contentsOf(dir).forEach(removeTree)
  if (pending.length > 0) return pending
  // The records of whose it is go last, so that a cleanup that is killed half way is found again.
  for (const entry of [...RECORDS.map((name) => join(dir, name)), ...lifelines]) removeTree(entry)
  unless(['ENOENT', 'ENOTEMPTY'], () => rmdirSync(dir))
  return []
}

/** All that is in a folder besides its records and lifelines. */
export function contentsOf(dir: string): string[] {
  return entriesOf(dir).filter((entry) => !RECORDS.includes(basename(entry)) && !isLifeline(entry))
}

function isLifeline(entry: string): boolean {
  return entry.endsWith('.lifeline')
}

async function endSupervisor(dir: string, owner: Owner): Promise<void> {
  const { supervisor } = owner
  const lifeline = watchLifeline(owner.lifeline)
  try {
    // A lifeline that is held proves that the pid is still the supervisor's, and one that isn't that it has ended.
    const isRunning = lifeline ? lifeline.isHeld() : await runsByPid(owner)
    if (!isRunning) return
    if (!isWithinReach({ ...owner, ...supervisor })) throw outOfReachError(owner)
    const timeout = recordedGroups(dir, owner.nonce).reduce((sum, { stop }) => sum + stop.timeout, GRACE)
    const hasEnded = (): boolean => !lifeline?.isHeld() || !system.mayBeRunning(supervisor)
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      signalAll([supervisor], signal)
      if (await (lifeline ? until(hasEnded, { timeout }) : allEnded([supervisor], timeout))) return
    }
  } finally {
    lifeline?.close()
  }
}

/** For a supervisor that has no lifeline, or has just deleted it on its way out. One that can't be told is only waited for. */
async function runsByPid(owner: Owner): Promise<boolean> {
  const running = isLocal(owner) ? await system.running([owner.supervisor]) : []
  if (running) return running.length > 0
  if (await allEnded([owner.supervisor], GRACE)) return false
  throw outOfReachError(owner)
}
