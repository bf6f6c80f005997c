import { worktreeDir } from '../../ownership/folders.ts'
import { sweepDeadOwners } from '../../ownership/sweep/sweep.ts'
import type { SupervisorProcess } from '../../stack/spawn.ts'
import { up, type Up, type UpOptions } from '../../stack/up.ts'
import { viewOf } from '../../stack/view.ts'
import { findWorktree, type Worktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { withProgress } from '../progress.ts'
import { printStack } from '../stack-text.ts'

type Flags = JsonFlag & Pick<UpOptions, 'seed' | 'mode' | 'attach'>

export async function run(services: string[], { json, ...flags }: Flags, spawned?: SupervisorProcess): Promise<void> {
  const worktree = findWorktree()
  const start = async (): Promise<Up> => {
    const started = await upAfterSweep(worktree, { ...flags, services, spawned })
    printStarted(started, json)
    return started
  }
  if (flags.attach) await (await import('../attach.ts')).attach(worktreeDir(worktree), start, json)
  else await start()
}

/** A stack whose data lacks something that the branch needs keeps running, but the command fails. */
export function printStarted({ stack }: Up, json: boolean | undefined, more?: object): void {
  const view = viewOf(stack)
  if (view.dataDifferences?.missing.length) process.exitCode = 1
  printStack({ ...view, ...more }, json, process.uptime())
}

/** Dead owners' processes go first, since they may be holding this worktree's ports. */
export function upAfterSweep(worktree: Worktree, options: UpOptions): Promise<Up> {
  return withProgress(async (progress) => {
    progress.waiting("dead owners' processes to end")
    await sweepDeadOwners(worktreeDir(worktree))
    return up(worktree, options, progress)
  })
}
