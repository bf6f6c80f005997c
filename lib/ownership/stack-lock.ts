import { basename, join } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { requireWritableHome } from '../home/paths.ts'
import { livenessOf, type Holder } from './holder.ts'
import { readLock, withLock } from './lock.ts'
import { runsUnderOwner } from './owner.ts'
import { unknownOwnerError } from './reach.ts'

/** Holds the worktree's id for a setup step's processes, so that a harness among them doesn't wait for its own parent. */
export const SETTING_UP = 'HARNESS_SETUP'

/** Every version that may share the folder knows it by this name. */
export function stackLockPath(dir: string): string {
  return join(dir, 'turn.json')
}

/** Commands that change a worktree's stack hold its lock. `down` doesn't, so that it can cut a slow start short. */
export function changeStack<T>(dir: string, progress: Progress, work: () => Promise<T>): Promise<T> {
  requireWritableHome()
  const waiting = (holder: Holder): void => {
    // A holder that has let go since it was read has no lifeline either.
    if (livenessOf(holder) === 'unknown' && changerOf(dir)?.lifeline === holder.lifeline)
      throw unknownOwnerError(holder)
    if (isWaitedFor(dir)) {
      const message = "A setup command, step or service can't change the stack that is waiting for it"
      throw new HarnessError({ code: 'config', message, hint: 'Run the command itself, without harness around it' })
    }
    progress.waiting(`another harness command (pid ${holder.pid})`)
  }
  return withLock(stackLockPath(dir), waiting, work)
}

/** The process that is changing the stack, unless it has died. */
export function changerOf(dir: string): Holder | undefined {
  const holder = readLock(stackLockPath(dir))
  return holder && livenessOf(holder) !== 'dead' ? holder : undefined
}

/** Whether this process is a part of that stack's start. */
function isWaitedFor(dir: string): boolean {
  const id = basename(dir)
  const { [SETTING_UP]: settingUp, HARNESS_STACK: stack, HARNESS_TEST_RUN: testRun } = process.env
  return settingUp === id || (stack === id && !testRun && runsUnderOwner(dir))
}
