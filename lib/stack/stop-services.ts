import { version } from '../../package.json'
import { requireKnown } from '../config/choose.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { requireChangeable } from '../ownership/sandbox.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { forecast } from './forecast.ts'
import { Link } from './link.ts'
import { isEstablished, runningStack } from './status.ts'
import { databaseUrlsOf } from './view.ts'

/** Stops some services and leaves the rest of the stack. With nothing left, the stack stops too. */
export async function stopServices(worktree: Worktree, services: string[], progress: Progress): Promise<void> {
  const dir = worktreeDir(worktree)
  const found = runningStack(worktree)
  const known = (found?.record ?? (await forecast(worktree))).services.map(({ name }) => name)
  requireKnown('service', services, known)
  if (!found) return
  await requireChangeable(dir, true)
  return changeStack(dir, progress, async () => {
    const running = runningStack(worktree)
    if (!running || !isEstablished(running)) return
    if (running.live.version !== version) {
      const message = 'This stack was started by another version of harness'
      throw new HarnessError({ code: 'usage', message, hint: 'Run harness up, and then this command again' })
    }
    const link = new Link(dir, running.owner)
    const stack = await link.send({ kind: 'stop', services, forget: true }, progress)
    const isEmpty =
      !known.some((name) => name in stack.live.services) && Object.keys(databaseUrlsOf(stack)).length === 0
    if (isEmpty) await link.stop()
  })
}
