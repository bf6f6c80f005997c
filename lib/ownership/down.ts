import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import type { Progress } from '../errors/progress.ts'
import { entriesOf, removeTree, requireWritableHome } from '../home/paths.ts'
import { UNREADABLE } from '../home/records.ts'
import { currentSandbox } from '../process/sandbox.ts'
import { allEnded, signalAll } from '../process/signal.ts'
import { system } from '../process/system/system.ts'
import { until } from '../process/until.ts'
import { endOwner, releaseOwner, removeWhole } from './cleanup.ts'
import { sparedNotice, takeSpared } from './daemons.ts'
import { temporaryDirs } from './folders.ts'
import { isLocal, isWithinReach, livenessOf } from './holder.ts'
import { supervisorAnswers } from './keep.ts'
import { isHeld } from './lifeline.ts'
import { breakLock, readLock } from './lock.ts'
import { ownerPath, readOwner } from './owner.ts'
import { outOfReachError, unknownOwnerError } from './reach.ts'
import { endUnrecorded } from './settle.ts'
import { changeStack, stackLockPath } from './stack-lock.ts'

export interface DownOptions {
  /** Also deletes the data of every mode. */
  purge?: boolean
  /** Declares an unknown owner dead, without signalling anything, unless it shows a sign of life. */
  force?: boolean
}

export interface Down {
  wasRunning: boolean
  /** Resources that were out of reach, whose records stay for a later sweep. */
  pending: string[]
}

/** Stops a worktree's stack, and resolves when every process is gone. */
export async function down(dir: string, { purge, force }: DownOptions, progress: Progress): Promise<Down> {
  // From a sandbox, nothing outside can be told from something dead.
  if (force && !currentSandbox()) await declareDead(dir)
  const first = await stop(dir, progress)
  const interrupted = await interruptStart(dir)
  // The command that was under way may have got as far as a new stack.
  const second = await stop(dir, progress)
  const stopped = {
    wasRunning: first.wasRunning || interrupted || second.wasRunning,
    pending: [...first.pending, ...second.pending],
  }
  if (!purge || !existsSync(dir)) return stopped
  requireWritableHome()
  // On a full disk, this makes the room that taking the lock needs.
  removeTree(join(dir, 'logs'))
  const pending = await changeStack(dir, progress, async () => {
    // An `up` that was waiting for the lock may have started another.
    await stop(dir, progress)
    await endUnrecorded(dir)
    return removeWhole(dir)
  })
  return { ...stopped, pending }
}

/** An `up` that is still running `setup` has no supervisor to stop, and would start one afterwards. */
async function interruptStart(dir: string): Promise<boolean> {
  const starter = readLock(stackLockPath(dir))
  if (!starter || livenessOf(starter) !== 'alive' || (starter.pid === process.pid && isLocal(starter))) return false
  const movedOn = (): boolean => existsSync(ownerPath(dir)) || readLock(stackLockPath(dir))?.nonce !== starter.nonce
  if (await until(movedOn, { timeout: 1 })) return false
  if (!isWithinReach(starter)) throw outOfReachError(starter, 'This stack is being started')
  signalAll(isHeld(starter.lifeline) ? [starter] : ((await system.running([starter])) ?? []), 'SIGTERM')
  await allEnded([starter], 5)
  for (const run of temporaryDirs()) {
    const owner = unless(UNREADABLE, () => readOwner(run))
    if (owner?.pid === starter.pid && livenessOf(owner) === 'dead') await endOwner(run, owner)
  }
  return true
}

async function stop(dir: string, progress: Progress): Promise<Down> {
  const owner = readOwner(dir)
  if (!owner) return { wasRunning: await endUnrecorded(dir), pending: [] }
  const liveness = livenessOf(owner)
  if (liveness === 'unknown') throw unknownOwnerError(owner)
  if (liveness === 'alive' && !isWithinReach(owner)) throw outOfReachError(owner)
  requireWritableHome()
  progress.waiting('the services to stop')
  const pending = await endOwner(dir, owner)
  for (const daemon of takeSpared(dir)) progress.notice(sparedNotice(daemon))
  return { wasRunning: liveness === 'alive', pending }
}

async function declareDead(dir: string): Promise<void> {
  const owner = unless(['record-damaged'], () => readOwner(dir) ?? null)
  if (owner && livenessOf(owner) === 'unknown') {
    // harness 0.1 has no lifeline, but its supervisor and services hold their pipes open in the same way.
    if (entriesOf(join(dir, 'pipes')).some(isHeld) || (await supervisorAnswers(dir))) throw outOfReachError(owner)
    await releaseOwner(dir, owner)
  }
  const lock = readLock(stackLockPath(dir))
  if (lock && livenessOf(lock) === 'unknown') await breakLock(stackLockPath(dir), lock)
  if (owner === undefined) rmSync(ownerPath(dir), { force: true })
}
