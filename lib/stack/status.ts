import { basename } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { temporaryDirs, worktreeDir } from '../ownership/folders.ts'
import { livenessOf } from '../ownership/holder.ts'
import { inheritedNonce } from '../ownership/marks.ts'
import { readOwner, type Owner } from '../ownership/owner.ts'
import { unknownOwnerError } from '../ownership/reach.ts'
import { readStack, readStackIfSound, type StackRecord } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { viewOf, type StackView } from './view.ts'

export interface RunningStack {
  record: StackRecord
  owner: Owner
}

/** The worktree's stack if it runs. This reads two records, and neither the config nor git. */
export function runningStack(worktree: Worktree): RunningStack | undefined {
  const dir = worktreeDir(worktree)
  const owner = readOwner(dir)
  const liveness = owner && livenessOf(owner)
  if (owner && liveness === 'unknown') throw unknownOwnerError(owner)
  const record = liveness === 'alive' ? readStack(dir) : undefined
  if (!owner || record?.nonce !== owner.nonce) return undefined
  // The supervisor of a worktree that has just been moved is about to notice.
  record.stopping ||= record.plan.project.worktree.root !== worktree.root
  return { record, owner }
}

/** The worktree's running stack, once it has all its variables. */
export function establishedStack(worktree: Worktree): RunningStack {
  const found = runningStack(worktree)
  const running = found?.record.stopping ? undefined : found
  if (running?.record.established) return running
  const message = `This worktree's stack is ${running ? 'still starting' : 'not running'}`
  throw new HarnessError({
    code: 'not-running',
    message,
    hint: `To ${running ? 'wait for' : 'start'} it, run harness up`,
  })
}

/** Whether this process was started by one of the worktree's stacks or test runs, and so has its variables. */
export function isInsideStackOf(worktree: Worktree): boolean {
  const { HARNESS_STACK: id } = process.env
  if (!id || !inheritedNonce()) return false
  const dir = temporaryDirs().find((candidate) => basename(candidate) === id)
  return (dir ? readStackIfSound(dir)?.plan.project.worktree.id : id) === worktree.id
}

export async function statusOf(worktree: Worktree): Promise<StackView> {
  const running = runningStack(worktree)
  if (running) return viewOf(running.record, running.owner)
  const { stoppedView } = await import('./forecast.ts')
  return stoppedView(worktree)
}
