import { rmSync } from 'node:fs'
import { join } from 'node:path'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { expecting, MISSING, unless } from '../../errors/expected.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { lifetimeOf, worktreeDir } from '../../ownership/folders.ts'
import { recordedResources, type Resource } from '../../ownership/resources.ts'
import type { Scope } from '../../ownership/scope.ts'
import { quote } from '../../process/shell.ts'
import { engineId, engineOf } from '../../services/compose/docker.ts'
import type { Labelled } from '../../services/compose/release.ts'
import { copyVolumes, volumesOf } from '../../services/compose/volumes.ts'
import { dataNamesOf } from '../compose/names.ts'
import type { Source } from './source.ts'

export interface CopyTarget {
  project: Project
  /** The runtime directory that is being made. */
  draft: string
  /** Owns the programs that do the copying. */
  scope: Scope
}

type Data = Pick<Source, 'dir' | 'mode' | 'runtimeDir'>

/** The volumes that data had in each engine when it was set aside. */
interface VolumeNote {
  found: (Pick<Labelled, 'engine' | 'filter'> & { names: string[] })[]
}

/** What the source's data has on servers and in Docker. */
export function resourcesOf({ dir, mode, runtimeDir }: Data): Resource[] {
  const { data } = lifetimeOf(mode, runtimeDir)
  const all = recordedResources(dir).map(([, resource]) => resource)
  return all.filter(({ lifetime }) => 'mode' in lifetime && lifetime.mode === mode && lifetime.data === data)
}

/** Finds the source's Compose volumes, and returns the way to copy them. */
export async function planVolumeCopy(
  source: Source,
  { project, draft, scope }: CopyTarget,
): Promise<() => Promise<void>> {
  const recorded = labelledOf(source)
  if (recorded[0] === undefined) return async () => {}
  const engine = engineOf(process.env)
  const here = recorded.find((resource) => engineId(resource.engine) === engineId(engine))
  if (!here) {
    throw new HarnessError({
      code: 'no-engine',
      message: `${source.title} has its volumes in another Docker engine, ${engineId(recorded[0].engine)}`,
      hint: 'Point DOCKER_HOST or the Docker context at that one, then try again',
    })
  }
  const volumes = await volumesOf(engine, here.filter)
  return async () => {
    const names = dataNamesOf({ dir: worktreeDir(project.worktree), project }, draft, scope.owner)
    await copyVolumes(volumes, { ...names, engine, scope })
  }
}

/** For data that is about to be set aside. To Docker its volumes are then unused, so a prune may delete them. */
export async function noteVolumes(data: Data): Promise<void> {
  rmSync(notePath(data.runtimeDir), { force: true })
  const found: VolumeNote['found'] = []
  for (const { engine, filter } of labelledOf(data)) {
    const names = await namesOf({ engine, filter })
    if (names?.length) found.push({ engine, filter, names })
  }
  // A reset must work on a full disk, and where the runtime directory has been deleted.
  if (found.length > 0)
    unless(['ENOSPC', 'EDQUOT', ...MISSING], () => writeRecord(notePath(data.runtimeDir), { found }))
}

/** Refuses a checkpoint that has lost a volume, which Compose would make again, empty. */
export async function requireVolumes(checkpoint: string, runtimeDir: string): Promise<void> {
  const file = notePath(runtimeDir)
  for (const noted of readRecord<VolumeNote>(file, ['found'])?.found ?? []) {
    const names = await namesOf(noted)
    const lost = names && noted.names.find((name) => !names.includes(name))
    if (!lost) continue
    throw new HarnessError({
      code: 'no-data',
      message: `The checkpoint ${checkpoint} has lost its Docker volume ${lost}`,
      hint: `Nothing has been changed. To restore the rest with that one empty, run rm ${quote(file)}, then try again`,
    })
  }
}

/** Nothing, if the engine is out of reach. */
async function namesOf({ engine, filter }: Pick<Labelled, 'engine' | 'filter'>): Promise<string[] | undefined> {
  const volumes = await volumesOf(engine, filter).catch(expecting(['no-docker', 'no-engine']))
  return volumes?.map(({ Name }) => Name)
}

function labelledOf(data: Data): Labelled[] {
  return resourcesOf(data).filter((resource): resource is Labelled => resource.kind === 'labelled')
}

function notePath(runtimeDir: string): string {
  return join(runtimeDir, 'harness-volumes.json')
}
