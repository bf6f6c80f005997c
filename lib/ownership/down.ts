import { existsSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { silent, type Progress } from '../errors/progress.ts'
import { removeTree } from '../home/paths.ts'
import { livenessOf } from './owner.ts'
import { allEnded, signalAll } from '../process/signal.ts'
import { readLock } from './lock.ts'
import { until } from '../process/until.ts'
import { endOwner, releaseOwner, removeWhole } from './cleanup.ts'
import { creatorOf, temporaryDirs } from './folders.ts'
import { ownerPath, readOwner, unknownOwnerError } from './owners.ts'
import { changeStack, settleOwner, stackLockPath } from './stack-lock.ts'

export interface DownOptions {
  /** Also deletes the data of every mode. */
  purge?: boolean
  /** Declares an unknown owner dead, without signalling anything. */
  force?: boolean
}

export interface Down {
  wasRunning: boolean
  /** Resources that were out of reach, whose records stay for a later sweep. */
  pending: string[]
}

/** Stops a worktree's stack, and resolves when every process is gone. */
export async function down(dir: string, { purge, force }: DownOptions, progress: Progress): Promise<Down> {
  if (force) await declareDead(dir)
  const interrupted = await interruptStart(dir)
  const stopped = await stop(dir, progress)
  stopped.wasRunning ||= interrupted
  if (!purge || !existsSync(dir)) return stopped
  // On a full disk, this makes the room that taking a turn needs.
  removeTree(join(dir, 'logs'))
  // An `up` that was waiting for its turn may have started another.
  const pending = await changeStack(dir, progress, () => stop(dir, progress).then(() => removeWhole(dir)))
  return { ...stopped, pending }
}

/** An `up` that is still running `setup` has no supervisor to stop, and would start one afterwards. */
async function interruptStart(dir: string): Promise<boolean> {
  const starter = readLock(stackLockPath(dir))
  if (!starter || starter.pid === process.pid || livenessOf(starter) !== 'alive') return false
  const movedOn = (): boolean => existsSync(ownerPath(dir)) || readLock(stackLockPath(dir))?.nonce !== starter.nonce
  if (await until(movedOn, { timeout: 1 })) return false
  signalAll([starter], 'SIGTERM')
  await allEnded([starter], 5)
  const runs = temporaryDirs().filter((run) => creatorOf(run) === starter.pid)
  await Promise.all(runs.map((run) => settleOwner(run, silent)))
  return true
}

async function stop(dir: string, progress: Progress): Promise<Down> {
  const owner = readOwner(dir)
  if (!owner) return { wasRunning: false, pending: [] }
  const liveness = livenessOf(owner)
  if (liveness === 'unknown') throw unknownOwnerError(owner)
  progress.waiting('the services to stop')
  return { wasRunning: liveness === 'alive', pending: await endOwner(dir, owner) }
}

async function declareDead(dir: string): Promise<void> {
  const turn = readLock(stackLockPath(dir))
  if (turn && livenessOf(turn) === 'unknown') rmSync(stackLockPath(dir), { force: true })
  const owner = unless(['record-damaged'], () => readOwner(dir) ?? null)
  // A supervisor that is alive after all stops by itself when its record goes.
  if (owner === undefined) rmSync(ownerPath(dir), { force: true })
  else if (owner && livenessOf(owner) === 'unknown') await releaseOwner(dir, owner)
}
