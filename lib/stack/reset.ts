import { chooseSeed } from '../config/choose.ts'
import type { Project, Seed } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { down } from '../ownership/down.ts'
import { discardData, runtimeDirs, worktreeDir } from '../ownership/folders.ts'
import { attachedOwner } from '../ownership/owner.ts'
import { releaseResources } from '../ownership/release.ts'
import { recordedResources, type Lifetime } from '../ownership/resources.ts'
import { requireChangeable } from '../ownership/sandbox.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import { preferredPorts } from '../ports/blocks.ts'
import { storesFor } from '../stores/choose.ts'
import { holdOwnHost, type Hold } from '../stores/host.ts'
import { keptSeed } from '../stores/kept/seed.ts'
import { withSeed } from '../stores/snapshots/whole-seed.ts'
import { rememberedStack } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { copyRequestsFor } from './data/request.ts'
import { worktreeDraft } from './draft.ts'
import { TemporaryStack } from './temporary.ts'
import { projectInMode, requireSomethingToRun, upWithLock, type Up, type UpOptions } from './up.ts'

/** Replaces one mode's data with a fresh copy of a seed, by default the one that it came from, and starts the stack. */
export async function reset(
  worktree: Worktree,
  options: Pick<UpOptions, 'seed' | 'mode'>,
  progress: Progress,
): Promise<Up> {
  const dir = worktreeDir(worktree)
  await requireChangeable(dir, false)
  return changeStack(dir, progress, async () => {
    const project = await projectInMode(worktree, options.mode, progress)
    requireSomethingToRun(project)
    const kept = keptSeed(runtimeDirs(dir, project.mode).runtimeDir)?.name
    const seed = chooseSeed(project, options.seed ?? project.seeds.find(({ name }) => name === kept)?.name)
    // A snapshot that no later command may use lasts as long as this.
    const hold = holdOwnHost()
    try {
      await trySeed(project, seed, hold, progress)
      const formerOwner = attachedOwner(dir)
      await destroyData(dir, project.mode, progress)
      return await upWithLock(project, { seed: seed?.name, formerOwner }, progress)
    } finally {
      await hold.release()
    }
  })
}

/** Builds what the stack will be seeded from, and so fails before anything has been destroyed. */
async function trySeed(project: Project, seed: Seed | undefined, hold: Hold, progress: Progress): Promise<void> {
  if (storesFor(project, seed).length === 0) return
  const earlier = rememberedStack(worktreeDir(project.worktree))
  const draft = worktreeDraft(project, seed, earlier?.secret)
  const numbers = { ...preferredPorts(draft.portNeeds).numbers, ...earlier?.ports.numbers }
  const inputs = { ...draft, numbers, host: earlier?.host ?? draft.hosts[0] ?? 'localhost', storeVariables: {} }
  const requests = await copyRequestsFor(inputs, { host: hold.scope, progress, renew: true })
  if (await withSeed(requests, async () => true)) return
  // Without a snapshot, the steps are tried on a temporary stack.
  await (await TemporaryStack.start(project, { seed: seed?.name, services: [] }, progress)).stop()
}

async function destroyData(dir: string, mode: string, progress: Progress): Promise<void> {
  await down(dir, {}, progress)
  const isOver = (lifetime: Lifetime): boolean => 'mode' in lifetime && lifetime.mode === mode
  const [pending] = await releaseResources(dir, isOver)
  // A volume that stays would bring the old data back. A database is replaced when it is seeded, or is on a server
  // that the config has left, perhaps for good.
  const left = recordedResources(dir).filter(([, { lifetime }]) => isOver(lifetime))
  if (left.some(([, { kind }]) => kind === 'labelled'))
    throw new HarnessError({
      code: 'unreachable',
      message: `Could not release ${pending}`,
      hint: 'Try again once it can be reached',
    })
  for (const [, { label }] of left) progress.notice(`Could not release ${label} for now`)
  discardData(dir, mode)
}
