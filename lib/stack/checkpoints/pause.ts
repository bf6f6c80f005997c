import { version } from '../../../package.json'
import { factsOf, HarnessError } from '../../errors/error.ts'
import type { Progress } from '../../errors/progress.ts'
import { livenessOf } from '../../ownership/holder.ts'
import { readLock } from '../../ownership/lock.ts'
import { liveOwner } from '../../ownership/owner.ts'
import { settleOwner } from '../../ownership/settle.ts'
import { changeStack, stackLockPath } from '../../ownership/stack-lock.ts'
import { recordedUsers, useStack } from '../../ownership/users.ts'
import { until } from '../../process/until.ts'
import { Link } from '../link.ts'
import { isEstablished, stackIn } from '../status.ts'
import type { Source } from './source.ts'
import { settleSwap } from './swap.ts'

/** Seconds for a stack that is on its way down to get there. */
const ENDING = 60
const COPYING = 'harness reset --from'

/**
 * Runs `work` with another stack's lock, for a caller that has that of `own`. Two worktrees may each be asking for the
 * other's data, and then one of them must give way.
 */
export function withOtherLock(
  source: Source,
  own: string,
  progress: Progress,
  work: () => Promise<void>,
): Promise<void> {
  const { dir, mode, title } = source
  const waiting = (what: string): void => {
    if (own > dir && recordedUsers(own).some(([, user]) => user.purpose === COPYING && livenessOf(user) === 'alive'))
      throw new HarnessError({
        code: 'busy',
        message: "Another worktree is asking for this one's data",
        hint: 'Try again',
      })
    progress.waiting(`${what} in the other worktree`)
  }
  return useStack(dir, COPYING, () =>
    changeStack(dir, { ...progress, waiting }, () => {
      // The copy would take its servers from under such a command.
      const [, user] =
        recordedUsers(dir).find(([, one]) => /exec|test/.test(one.purpose) && livenessOf(one) === 'alive') ?? []
      if (user) {
        const message = `${title} can't be stopped for the copy: ${user.purpose} (pid ${user.pid}) is using it`
        throw new HarnessError({ code: 'busy', message, hint: 'Try again once that has ended' })
      }
      settleSwap(dir, mode)
      return work()
    }),
  )
}

/**
 * Runs `work` while nothing of the source's stack is running, for a caller that has that stack's lock. Its supervisor
 * starts the services again when the lock is let go, so a command that is killed never leaves them stopped.
 */
export async function whilePaused(source: Source, progress: Progress, work: () => Promise<void>): Promise<void> {
  const { dir, mode, title, command } = source
  await until(() => !liveOwner(dir) || isEstablished(stackIn(dir) ?? {}), { timeout: ENDING })
  const owner = await settleOwner(dir, progress)
  const { record, live } = stackIn(dir) ?? {}
  if (!owner || (record && record.mode !== mode)) return work()
  const refuse = (problem: string, hint: string): never => {
    throw new HarnessError({ code: 'busy', message: `${title} can't be stopped for the copy: ${problem}`, hint })
  }
  if (live?.version !== version)
    refuse('another version of harness runs it', `First run ${command} down, then try again`)
  const lent = Object.entries(live?.services ?? {}).find(([, { foreground }]) => foreground)
  if (lent) refuse(`${lent[0]} is running in a terminal`, 'End that, then try again')

  const link = new Link(dir, owner)
  try {
    await link.send({ kind: 'pause', holder: readLock(stackLockPath(dir)) ?? owner }, progress)
    await work()
  } finally {
    await link.send({ kind: 'resume' }, progress).catch((error: unknown) => {
      progress.notice(`${title} has not all started again: ${factsOf(error).message}. To retry, run ${command} up`)
    })
  }
}
