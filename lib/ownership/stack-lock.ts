import { basename, join } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { inheritedNonce } from './marks.ts'
import { livenessOf, type Holder, type Owner } from './owner.ts'
import { withLock, readLock } from './lock.ts'
import { endOwner } from './cleanup.ts'
import { readOwner, unknownOwnerError } from './owners.ts'

/** Holds the worktree's id for a setup step's processes, so that a harness among them doesn't wait for its own parent. */
export const SETTING_UP = 'HARNESS_SETUP'

export function stackLockPath(dir: string): string {
  return join(dir, 'turn.json')
}

/** Commands that change a worktree's stack take turns. `down` doesn't, so that it can cut a slow start short. */
export function changeStack<T>(dir: string, progress: Progress, work: () => Promise<T>): Promise<T> {
  return withLock(
    stackLockPath(dir),
    (holder) => {
      if (livenessOf(holder) === 'unknown') throw unknownOwnerError(holder)
      const { [SETTING_UP]: settingUp, HARNESS_STACK: stack } = process.env
      if (
        settingUp === basename(dir) ||
        (stack === basename(dir) && inheritedNonce() && !process.env.HARNESS_TEST_RUN)
      ) {
        const message = "A setup command, step or service can't change the stack that is waiting for it"
        throw new HarnessError({ code: 'config', message, hint: 'Run the command itself, without harness around it' })
      }
      progress.waiting(`another harness command (pid ${holder.pid})`)
    },
    work,
  )
}

/** The process that is changing the stack, unless it has died. */
export function changerOf(dir: string): Holder | undefined {
  const holder = readLock(stackLockPath(dir))
  return holder && livenessOf(holder) !== 'dead' ? holder : undefined
}

/** The stack's living owner. A dead one's cleanup is finished first, and an unknown one is an error. */
export async function settleOwner(dir: string, progress: Progress): Promise<Owner | undefined> {
  const owner = readOwner(dir)
  if (!owner) return undefined
  const liveness = livenessOf(owner)
  if (liveness === 'unknown') throw unknownOwnerError(owner)
  if (liveness === 'alive') return owner
  progress.waiting("the previous stack's processes to end")
  await endOwner(dir, owner)
  return undefined
}
