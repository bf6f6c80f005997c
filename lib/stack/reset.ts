import { chooseSeed } from '../config/choose.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { down } from '../ownership/down.ts'
import { discardData, worktreeDir } from '../ownership/folders.ts'
import { attachedOwner } from '../ownership/owner.ts'
import { releaseResources } from '../ownership/release.ts'
import { recordedResources, type Lifetime } from '../ownership/resources.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { ownHost } from './data/host.ts'
import { keptSeed } from './data/seed.ts'
import { projectInMode, requireSomethingToRun, upInTurn, type Up, type UpOptions } from './up.ts'

/** Replaces one mode's data with a fresh copy of a seed, by default the one that it came from, and starts the stack. */
export function reset(worktree: Worktree, options: Pick<UpOptions, 'seed' | 'mode'>, progress: Progress): Promise<Up> {
  const dir = worktreeDir(worktree)
  return changeStack(dir, progress, async () => {
    const project = await projectInMode(worktree, options.mode, progress)
    requireSomethingToRun(project)
    const kept = keptSeed(dir, project.mode)?.name
    const seed = chooseSeed(project, options.seed ?? project.seeds.find(({ name }) => name === kept)?.name)
    // A snapshot that no later command may use lasts as long as this.
    const hold = ownHost().hold()
    try {
      if (project.database) await (await import('./data/prepare.ts')).prepareSeed(project, seed, hold, progress)
      const heir = attachedOwner(dir)
      await destroyData(dir, project.mode, progress)
      return await upInTurn(project, { seed: seed?.name, heir }, progress)
    } finally {
      await hold.release()
    }
  })
}

async function destroyData(dir: string, mode: string, progress: Progress): Promise<void> {
  await down(dir, {}, progress)
  const isOver = (lifetime: Lifetime): boolean => 'mode' in lifetime && lifetime.mode === mode
  const [pending] = await releaseResources(dir, isOver)
  // A volume that stays would bring the old data back. A database is replaced when it is seeded, or is on a server
  // that the config has left, perhaps for good.
  const left = recordedResources(dir).filter(([, { lifetime }]) => isOver(lifetime))
  if (left.some(([, { kind }]) => kind !== 'postgres-holding'))
    throw new HarnessError({
      code: 'unreachable',
      message: `Could not release ${pending}`,
      hint: 'Try again once it can be reached',
    })
  for (const [, { label }] of left) progress.notice(`Could not release ${label} for now`)
  discardData(dir, mode)
}
