import { factsOf } from '../errors/error.ts'
import { expecting } from '../errors/expected.ts'
import { removeTree } from '../home/paths.ts'
import { lifetimeOf } from './folders.ts'
import { releaseFolder } from './outside-folder.ts'
import { forgetResource, recordedResources, type Lifetime, type Resource } from './resources.ts'
import type { Engine } from '../services/compose/docker.ts'
import { labelled, releaseLabelled } from '../services/compose/release.ts'

/** Each kind's way of release. It throws while the resource is out of reach, and may be run twice. */
export type Releases = Record<string, (resource: never) => Promise<void>>

/** What a database engine's release.ts exports. `harmless` are those that do no harm on a forged record. */
interface EngineReleases {
  releases?: Releases
  harmless?: Releases
}

/** The runtime directory at `path`, into which data is being copied for the stack in `dir`. */
export interface DraftResource extends Resource {
  kind: 'draft'
  dir: string
  mode: string
  path: string
}

const RELEASES: Releases = { folder: releaseFolder, draft: releaseDraft, labelled: releaseLabelled }

/** Releases the resources whose lifetime is over. Returns what must wait for a later sweep, with the reasons. */
export async function releaseResources(dir: string, isOver: (lifetime: Lifetime) => boolean): Promise<string[]> {
  const pending: string[] = []
  for (const [name, resource] of recordedResources(dir)) {
    if (!isOver(resource.lifetime)) continue
    try {
      await release(resource)
      forgetResource(dir, name)
    } catch (error) {
      pending.push(`${resource.label}: ${factsOf(error).message}`)
    }
  }
  return pending
}

/** For a dead owner's folder that a sandbox could write. */
export async function releaseUntrusted(dir: string): Promise<void> {
  for (const [, resource] of recordedResources(dir)) {
    await (await releasesOfEngine(resource)).harmless?.[resource.kind]?.(resource as never)
  }
}

/** What an owner made in a Docker engine, when its folder has been deleted. A later sweep finds the rest by its labels. */
export async function releaseUnrecorded(engine: Engine, nonce: string): Promise<void> {
  for (const key of ['nonce', 'builder'] as const) {
    await releaseLabelled(labelled(engine, key, nonce, { nonce })).catch(
      expecting(['no-docker', 'no-engine', 'docker']),
    )
  }
}

/** A copy that was finished has been renamed, and keeps all that it has. */
async function releaseDraft({ dir, mode, path }: DraftResource): Promise<void> {
  const { data } = lifetimeOf(mode, path)
  if (data === undefined) return
  await releaseResources(dir, (lifetime) => 'mode' in lifetime && lifetime.data === data)
  removeTree(path)
}

async function release(resource: Resource): Promise<void> {
  const handler = RELEASES[resource.kind] ?? (await releasesOfEngine(resource)).releases?.[resource.kind]
  if (!handler) throw new Error('it was made by a newer harness')
  await handler(resource as never)
}

/** An engine's kinds start with its folder's name. Going by the list of engines would bundle them whole into the cleanup. */
async function releasesOfEngine({ kind }: Resource): Promise<EngineReleases> {
  try {
    return await import(`../stores/${/^\w*/.exec(kind)?.[0]}/release.ts`)
  } catch {
    // This version has no such engine. A bundle's error for that has no code.
    return {}
  }
}
