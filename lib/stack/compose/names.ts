import { join } from 'node:path'
import { homePath, privateDir } from '../../home/paths.ts'
import { createRecord, readRecord } from '../../home/records.ts'
import { lifetimeOf, runtimeDirs, temporaryDirs } from '../../ownership/folders.ts'
import { inheritedNonce } from '../../ownership/marks.ts'
import { liveOwner, type Owner } from '../../ownership/owner.ts'
import { recordResource } from '../../ownership/resources.ts'
import type { Variables } from '../../process/shell.ts'
import { engineId, engineOf, type Engine } from '../../services/compose/docker.ts'
import type { ImageHolder } from '../../services/compose/images.ts'
import { LABEL, ownerLabels, publicLabels } from '../../services/compose/labels.ts'
import { labelled } from '../../services/compose/release.ts'
import type { Draft } from '../../supervisor/plan.ts'
import { digest, slug } from '../../worktree/identity.ts'

/** The names and labels under which a stack keeps things in the Docker engine. */
export interface ComposeNames {
  project: string
  labels: Variables
  volumeLabels: Variables
  holder: ImageHolder
}

/** Names the folder of a run whose images the temporary stacks of this process share. */
export const IMAGES_VARIABLE = 'HARNESS_IMAGES'

/** Records all that the stack is about to make in the engine, before any of it exists. */
export function composeNamesOf(draft: Pick<Draft, 'dir' | 'kind' | 'project'>, owner: Owner): ComposeNames {
  const { dir, kind } = draft
  const labels = ownerLabels(owner, 'nonce')
  const { nonce } = owner
  recordResource(dir, `containers-${nonce}`, labelled(rememberEngine(), 'nonce', nonce, { nonce }))
  if (kind === 'temporary') {
    const holder = (!owner.kept && sharedHolder()) || holderFor(dir, owner)
    return { project: projectName(draft), labels, volumeLabels: labels, holder }
  }
  const { project, volumeLabels } = dataNamesOf(draft, runtimeDirs(dir, draft.project.mode).runtimeDir, owner)
  return { project, labels, volumeLabels, holder: { dir, prefix: project, labels: volumeLabels, reuses: false } }
}

/** The same for what lasts as long as the data in one of a worktree's runtime directories. */
export function dataNamesOf(
  draft: Pick<Draft, 'dir' | 'project'>,
  runtimeDir: string,
  owner: Owner,
): Pick<ComposeNames, 'project' | 'volumeLabels'> {
  const { worktree, mode } = draft.project
  const [engine, lifetime] = [rememberEngine(), lifetimeOf(mode, runtimeDir)]
  const project = projectName(draft, lifetime.data)
  const record = `volumes-${mode}-${digest(engineId(engine) ?? '', 8)}${lifetime.data ?? ''}`
  recordResource(draft.dir, record, labelled(engine, 'data', project, lifetime))
  // Compose offers to recreate a volume whose labels have changed, so the first start's are kept.
  const first = join(runtimeDir, 'harness-labels.json')
  createRecord(first, {
    labels: { ...publicLabels(owner), [LABEL.data]: project, [LABEL.worktree]: JSON.stringify(worktree) },
  })
  return { project, volumeLabels: readRecord<{ labels: Variables }>(first, ['labels'])?.labels ?? {} }
}

function projectName({ dir, project: { worktree, mode } }: Pick<Draft, 'dir' | 'project'>, dataId = ''): string {
  const label = slug(worktree.name).slice(0, 24) || 'worktree'
  return `harness-${label}-${digest(`${dir} ${mode}${dataId}`, 10)}`.replace('--', '-')
}

/** Images that end with an owner. */
export function holderFor(dir: string, owner: Owner): ImageHolder {
  recordResource(dir, 'images', labelled(rememberEngine(), 'builder', owner.nonce, { nonce: owner.nonce }))
  return { dir, prefix: `harness-${owner.nonce}`, labels: ownerLabels(owner, 'builder'), reuses: true }
}

/** The test run that this process is part of, or else the run that it has opened for the purpose. */
export function sharedHolder(): ImageHolder | undefined {
  const nonce = inheritedNonce()
  for (const dir of temporaryDirs()) {
    const owner = liveOwner(dir)
    if (owner && ((owner.deadline && owner.nonce === nonce) || dir === process.env[IMAGES_VARIABLE]))
      return holderFor(dir, owner)
  }
  return undefined
}

/** Tells later sweeps where to look for what has lost its runtime directory. */
function rememberEngine(): Engine {
  const engine = engineOf(process.env)
  const key = digest(JSON.stringify({ ...engine, PATH: undefined }), 12)
  createRecord(join(privateDir(homePath('engines')), `${key}.json`), { engine })
  return engine
}
