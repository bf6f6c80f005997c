import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { lifetimeOf, worktreeDir } from '../../ownership/folders.ts'
import { recordedResources, type Resource } from '../../ownership/resources.ts'
import type { Scope } from '../../ownership/scope.ts'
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

/** What the source's data has on servers and in Docker. */
export function resourcesOf({ dir, mode, runtimeDir }: Source): Resource[] {
  const { data } = lifetimeOf(mode, runtimeDir)
  const all = recordedResources(dir).map(([, resource]) => resource)
  return all.filter(({ lifetime }) => 'mode' in lifetime && lifetime.mode === mode && lifetime.data === data)
}

/** Finds the source's Compose volumes, and returns the way to copy them. */
export async function planVolumeCopy(
  source: Source,
  { project, draft, scope }: CopyTarget,
): Promise<() => Promise<void>> {
  const recorded = resourcesOf(source).filter((resource): resource is Labelled => resource.kind === 'labelled')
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
