import { chooseSeed } from '../config/choose.ts'
import type { Project, Seed } from '../config/project.ts'
import { factsOf, HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { down } from '../ownership/down.ts'
import { makeWorktreeDir, runtimeDirs, worktreeDir } from '../ownership/folders.ts'
import { attachedOwner } from '../ownership/owner.ts'
import { requireChangeable } from '../ownership/sandbox.ts'
import { changeStack } from '../ownership/stack-lock.ts'
import { storesFor } from '../stores/choose.ts'
import { holdOwnHost, type Hold } from '../stores/host.ts'
import { keptSeed } from '../stores/kept/seed.ts'
import { withSeed } from '../stores/snapshots/whole-seed.ts'
import { rememberedStack } from '../supervisor/record.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { mentionAddresses } from './checkpoints/addresses.ts'
import { collect, discardSaved } from './checkpoints/collect.ts'
import { withCopy } from './checkpoints/copy.ts'
import { findCheckpoint, hasMarker, lastReplaced, setMarker } from './checkpoints/saved.ts'
import { otherWorktree, sourceOf, type Source } from './checkpoints/source.ts'
import { newDraft, settleSwap, swapIn } from './checkpoints/swap.ts'
import { noteVolumes, requireVolumes } from './checkpoints/volumes.ts'
import { copyRequestsFor } from './data/request.ts'
import { stoppedInputs } from './draft.ts'
import { TemporaryStack } from './temporary.ts'
import { projectInMode, requireSomethingToRun, upWithLock, type Up, type UpOptions } from './up.ts'

/** At most one of `seed`, `to`, `from` and `undo`. With none, it is the seed that the data came from. */
export interface ResetOptions extends Pick<UpOptions, 'seed' | 'mode'> {
  /** A checkpoint. */
  to?: string
  /** Another worktree. */
  from?: string
  undo?: boolean
}

export interface Reset extends Up {
  /** The checkpoint that has the data from before, if there was any. */
  replaced?: string
}

/** Replaces one mode's data, keeps what was there as a checkpoint, and starts the stack. */
export async function reset(worktree: Worktree, options: ResetOptions, progress: Progress): Promise<Reset> {
  const dir = worktreeDir(worktree)
  await requireChangeable(dir, false)
  const other = options.from === undefined ? undefined : await otherWorktree(options.from, worktree)
  return changeStack(dir, progress, async () => {
    const project = await projectInMode(worktree, options.mode, progress)
    requireSomethingToRun(project)
    settleSwap(makeWorktreeDir(worktree), project.mode)
    if (options.undo) return undo(project, progress)
    if (other) return fromWorktree(sourceOf(project, other), project, progress)
    if (options.to === undefined) return fromSeed(project, options.seed, progress)
    const { kind, name, path } = findCheckpoint(dir, project.mode, options.to)
    await requireVolumes(name, path)
    if (kind === 'named')
      return fromCopy({ ...sourceOf(project), runtimeDir: path, title: `The checkpoint ${name}` }, project, progress)
    markUndoTarget(project)
    setMarker(path, 'undo-target', false)
    return replaceData(project, { incoming: path }, progress)
  })
}

async function fromSeed(project: Project, asked: string | undefined, progress: Progress): Promise<Reset> {
  const kept = keptSeed(runtimeDirOf(project))?.name
  const seed = chooseSeed(project, asked ?? project.seeds.find(({ name }) => name === kept)?.name)
  markUndoTarget(project)
  // A snapshot that no later command may use lasts as long as this.
  const hold = holdOwnHost()
  try {
    await trySeed(project, seed, hold, progress)
    const incoming = newDraft(worktreeDir(project.worktree), project.mode)
    return await replaceData(project, { incoming, seed: seed?.name, isNew: true }, progress)
  } finally {
    await hold.release()
  }
}

/** Builds what the stack will be seeded from, and so fails before anything has been stopped. */
async function trySeed(project: Project, seed: Seed | undefined, hold: Hold, progress: Progress): Promise<void> {
  if (storesFor(project, seed).length === 0) return
  const requests = await copyRequestsFor(stoppedInputs(project, seed), { host: hold.scope, progress, renew: true })
  if (await withSeed(requests, async () => true)) return
  // Without a snapshot, the steps are tried on a temporary stack.
  await (await TemporaryStack.start(project, { seed: seed?.name, services: [] }, progress)).stop()
}

async function fromWorktree(source: Source, project: Project, progress: Progress): Promise<Reset> {
  const started = await fromCopy(source, project, progress)
  await mentionAddresses(source, started, progress)
  return started
}

function fromCopy(source: Source, project: Project, progress: Progress): Promise<Reset> {
  markUndoTarget(project)
  return withCopy(source, project, progress, (incoming) => replaceData(project, { incoming, isNew: true }, progress))
}

/** Half-made data is not what an undo is for, so that still leads to the data from before it. */
function markUndoTarget(project: Project): void {
  const runtimeDir = runtimeDirOf(project)
  setMarker(runtimeDir, 'undo-target', !hasMarker(runtimeDir, 'unfinished'))
}

/** After a reset that ended before it replaced anything, or an undo that ended after it had, the data is the right one. */
async function undo(project: Project, progress: Progress): Promise<Reset> {
  const runtimeDir = runtimeDirOf(project)
  const last = lastReplaced(worktreeDir(project.worktree), project.mode)
  const finish = (): void => setMarker(runtimeDir, 'undo-target', false)
  if (hasMarker(runtimeDir, 'undo-target')) {
    progress.notice("The last reset didn't finish, and this is the data from before it")
    return upWithLock(project, {}, progress).finally(finish)
  }
  if (!last) {
    const message = `No reset has replaced this worktree's data${project.mode === 'local' ? '' : ` in the mode ${project.mode}`}`
    throw new HarnessError({ code: 'no-data', message, hint: 'To list what has been saved, run harness checkpoint' })
  }
  await requireVolumes(last.name, last.path)
  // A second undo takes this one back, whatever state the data is in.
  setMarker(runtimeDir, 'unfinished', false)
  setMarker(last.path, 'undo-target', true)
  return replaceData(project, { incoming: last.path }, progress).finally(finish)
}

/** `incoming` is the next runtime directory. One that `isNew` holds nothing that can't be made again. */
async function replaceData(
  project: Project,
  { incoming, seed, isNew }: { incoming: string; seed?: string; isNew?: boolean },
  progress: Progress,
): Promise<Reset> {
  const [dir, { mode }] = [worktreeDir(project.worktree), project]
  const formerOwner = attachedOwner(dir)
  await down(dir, {}, progress)
  await noteVolumes(sourceOf(project))
  if (isNew) setMarker(incoming, 'unfinished', true)
  const outgoing = swapIn(dir, mode, incoming)
  const replaced = outgoing && lastReplaced(dir, mode)?.name
  try {
    await collect(dir, mode, progress)
    return { ...(await upWithLock(project, { seed, formerOwner }, progress)), replaced }
  } catch (error) {
    if (outgoing && isNew && /\b(ENOSPC|EDQUOT)\b|No space left/.test(JSON.stringify(factsOf(error)))) {
      // Half of the new data would keep the disk too full for an undo to start.
      const unfinished = swapIn(dir, mode, outgoing)
      if (unfinished) discardSaved(dir, unfinished)
      progress.notice('The data is as it was. To start its stack, run harness up')
    } else if (outgoing) {
      // A start that fails early isn't remembered, and a plain undo would then be of another mode's reset.
      const flag = (rememberedStack(dir)?.mode ?? 'local') === mode ? '' : ` --mode ${mode}`
      progress.notice(`The data from before is kept. To bring it back, run harness reset --undo${flag}`)
    }
    throw error
  }
}

function runtimeDirOf({ worktree, mode }: Project): string {
  return runtimeDirs(worktreeDir(worktree), mode).runtimeDir
}
