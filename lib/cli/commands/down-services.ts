import { HarnessError } from '../../errors/error.ts'
import type { DownOptions } from '../../ownership/down.ts'
import { statusOf } from '../../stack/status.ts'
import { stopServices } from '../../stack/stop-services.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { withProgress } from '../progress.ts'
import { printStack } from '../stack-text.ts'

export async function run(services: string[], { json, purge, force }: JsonFlag & DownOptions): Promise<void> {
  if (purge || force) {
    const flag = purge ? '--purge' : '--force'
    const hint = `To stop only these services, leave out ${flag}`
    throw new HarnessError({ code: 'usage', message: `${flag} is for the whole stack, and takes no service`, hint })
  }
  const worktree = findWorktree()
  await withProgress((progress) => stopServices(worktree, services, progress))
  printStack(await statusOf(worktree), json)
}
