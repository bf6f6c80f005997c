import { rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import type { Progress } from '../../errors/progress.ts'
import { runtimeDirs, worktreeDir } from '../../ownership/folders.ts'
import type { DraftResource } from '../../ownership/release.ts'
import { recordResource } from '../../ownership/resources.ts'
import { holdOwnHost } from '../../stores/host.ts'
import { planStoreCopy } from '../../stores/kept/copy.ts'
import { recordsIn } from '../../stores/kept/record.ts'
import { copyRequestsFor } from '../data/request.ts'
import { stoppedInputs } from '../draft.ts'
import { collect } from './collect.ts'
import { copyRuntimeDir, requireRoom } from './files.ts'
import { whilePaused, withOtherLock } from './pause.ts'
import { hasBeenUsed } from './saved.ts'
import type { Source } from './source.ts'
import { newDraft } from './swap.ts'
import { noteVolumes, planVolumeCopy, resourcesOf, type CopyTarget } from './volumes.ts'

/**
 * Makes one consistent copy of all the source's data for this worktree, whose lock the caller has, and has `keep`
 * rename it. If anything fails, or this process is killed, the copy goes.
 */
export async function withCopy<T>(
  source: Source,
  project: Project,
  progress: Progress,
  keep: (draft: string) => T | Promise<T>,
): Promise<T> {
  const [dir, { mode }] = [worktreeDir(project.worktree), project]
  const hold = holdOwnHost()
  try {
    const scope = hold.scope()
    const draft = newDraft(dir, mode)
    const lifetime = { nonce: scope.owner.nonce }
    recordResource<DraftResource>(scope.dir, 'draft', {
      kind: 'draft',
      label: `folder ${draft}`,
      lifetime,
      dir,
      mode,
      path: draft,
    })
    const copy = (): Promise<void> => copyData(source, { project, draft, scope }, progress)
    await (source.dir === dir ? copy() : withOtherLock(source, dir, progress, copy))
    return await keep(draft)
  } finally {
    await hold.release()
    await collect(dir, mode, progress)
  }
}

async function copyData(source: Source, target: CopyTarget, progress: Progress): Promise<void> {
  const { project, draft, scope } = target
  requireData(source)
  requireRoom(source.runtimeDir, draft)
  const options = { host: () => scope, progress, runtimeDir: draft }
  const copyStores = await planStoreCopy(await copyRequestsFor(stoppedInputs(project, undefined), options), {
    ...source,
    isForeign: source.dir !== worktreeDir(project.worktree),
    usesServer: resourcesOf(source).some(({ kind }) => kind !== 'labelled'),
  })
  const copyVolumes = await planVolumeCopy(source, target)
  const copy = async (): Promise<void> => {
    progress.waiting('the data to be copied')
    copyRuntimeDir(source.runtimeDir, draft, (link) => retargeted(link, source, project))
    // The next start writes its own.
    for (const file of ['owner.json', 'harness-labels.json', 'credentials/token'])
      rmSync(join(draft, file), { force: true })
    await copyStores()
    await copyVolumes()
    await noteVolumes({ dir: worktreeDir(project.worktree), mode: project.mode, runtimeDir: draft })
  }
  const isCheckpoint = source.runtimeDir !== runtimeDirs(source.dir, source.mode).runtimeDir
  await (isCheckpoint ? copy() : whilePaused(source, progress, copy))
}

function requireData({ runtimeDir, mode, title, command }: Source): void {
  const isUsed = hasBeenUsed(runtimeDir)
  if (isUsed && recordsIn(runtimeDir).every(({ stage }) => stage === 'whole')) return
  throw new HarnessError({
    code: 'no-data',
    message: `${title} has ${isUsed ? 'not finished seeding its' : 'no'} data${mode === 'local' ? '' : ` in the mode ${mode}`}`,
    hint: `To seed it, run ${command} up${mode === 'local' ? '' : ` --mode ${mode}`}`,
  })
}

/** A link into the other worktree, or into its data, leads to the same place in this one. */
function retargeted(target: string, { dir, root }: Source, { worktree }: Project): string {
  if (`${target}/`.startsWith(`${dir}/`)) return worktreeDir(worktree) + target.slice(dir.length)
  return `${target}/`.startsWith(`${root}/`) ? worktree.root + target.slice(root.length) : target
}
