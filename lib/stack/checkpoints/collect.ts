import { basename, relative, join } from 'node:path'
import type { Progress } from '../../errors/progress.ts'
import { entriesOf } from '../../home/paths.ts'
import { discardData, hasLostItsData, savedDir } from '../../ownership/folders.ts'
import { releaseResources } from '../../ownership/release.ts'
import { recordedResources } from '../../ownership/resources.ts'
import { checkpointsOf, surplusOf } from './saved.ts'

/** How many checkpoints a mode keeps besides the named ones. */
const KEPT = { usual: 5, scarce: 2 }

/** Deletes a mode's surplus checkpoints and unfinished copies, and then what only those had on servers and in Docker. */
export async function collect(dir: string, mode: string, progress: Progress): Promise<void> {
  const isScarce = recordedResources(dir).some(
    ([, one]) => one.isScarce && 'mode' in one.lifetime && one.lifetime.mode === mode,
  )
  for (const { name, path, savedAt } of surplusOf(checkpointsOf(dir, mode), isScarce ? KEPT.scarce : KEPT.usual)) {
    discardSaved(dir, path)
    progress.notice(`To make room, the checkpoint ${name} of ${new Date(savedAt).toLocaleString()} has been deleted`)
  }
  for (const path of entriesOf(savedDir(dir, mode))) if (basename(path).startsWith('draft-')) discardSaved(dir, path)
  for (const resource of await releaseResources(dir, (lifetime) => hasLostItsData(dir, lifetime)))
    progress.notice(`A later sweep will release ${resource}`)
}

export function discardSaved(dir: string, path: string): void {
  discardData(dir, relative(join(dir, 'modes'), path))
}
