import { HarnessError } from '../errors/error.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { livenessOf } from '../ownership/holder.ts'
import { liveOwner, readOwner, runsUnderOwner } from '../ownership/owner.ts'
import { unknownOwnerError } from '../ownership/reach.ts'
import { hasProc } from '../process/system/system.ts'
import { readCause } from '../supervisor/cause.ts'
import { findingsNow } from '../supervisor/look-request.ts'
import { readLive, readStack, readStackIfSound } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { checkedNow } from './health.ts'
import { viewOf, type FoundStack, type RunningStack, type StackView } from './view.ts'

/** The worktree's stack if it runs. This reads its records, and neither the config nor git. */
export function runningStack(worktree: Worktree): RunningStack | undefined {
  const dir = worktreeDir(worktree)
  const owner = readOwner(dir)
  const liveness = owner && livenessOf(owner)
  if (owner && liveness === 'unknown') throw unknownOwnerError(owner)
  const live = owner && liveness === 'alive' ? readLive(dir, owner.nonce) : undefined
  const record = live && readStack(dir)
  if (!owner || !live || !record) return undefined
  // The supervisor of a worktree that has just been moved is about to notice.
  const hasMoved = (owner.root ?? worktree.root) !== worktree.root
  return { dir, record, owner, live: hasMoved ? { ...live, phase: 'stopping' } : live }
}

/** The worktree's running stack, once it has all its variables. */
export function establishedStack(worktree: Worktree): RunningStack {
  const running = runningStack(worktree)
  if (running && isEstablished(running)) return running
  const isStarting = running?.live.phase === 'starting'
  throw new HarnessError({
    code: 'not-running',
    message: `This worktree's stack is ${isStarting ? 'still starting' : 'not running'}`,
    hint: `To ${isStarting ? 'wait for' : 'start'} it, run harness up`,
  })
}

/** Whether it has been all the way up, and has not begun to stop. */
export function isEstablished({ live }: Pick<FoundStack, 'live'>): boolean {
  return live?.phase === 'settled' || live?.phase === 'changing'
}

/** The stack in any folder, running or not, if its record can be read. */
export function stackIn(dir: string): FoundStack | undefined {
  const record = readStackIfSound(dir)
  const owner = record && liveOwner(dir)
  return (
    record && {
      dir,
      record,
      owner,
      live: owner && readLive(dir, owner.nonce),
      cause: owner ? undefined : readCause(dir),
    }
  )
}

/** Whether this process was started by one of the worktree's stacks or test runs, and so has its variables. */
export function isInsideStackOf(worktree: Worktree): boolean {
  const { HARNESS_WORKTREE_ID, HARNESS_STACK } = process.env
  return [HARNESS_WORKTREE_ID, HARNESS_STACK].includes(worktree.id) && runsUnderOwner(worktreeDir(worktree))
}

export async function statusOf(worktree: Worktree): Promise<StackView> {
  const running = runningStack(worktree)
  if (running) {
    const { dir, owner, live } = running
    const [sockets, checked] = await Promise.all([
      hasProc ? findingsNow(dir, owner, live) : live.sockets,
      checkedNow(running),
    ])
    return viewOf({ ...checked, live: { ...checked.live, sockets } })
  }
  const dir = worktreeDir(worktree)
  const { forecast } = await import('./forecast.ts')
  return viewOf({ dir, record: await forecast(worktree), owner: liveOwner(dir), cause: readCause(dir) })
}
