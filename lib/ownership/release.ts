import { factsOf } from '../errors/error.ts'
import { expecting } from '../errors/expected.ts'
import { releaseFolder } from './outside-folder.ts'
import { forgetResource, recordedResources, type Lifetime, type Resource } from './resources.ts'
import type { Engine } from '../services/compose/docker.ts'
import { labelled, releaseLabelled } from '../services/compose/release.ts'

/** Each kind's way of release. It throws while the resource is out of reach, and may be run twice. */
const RELEASES: Record<string, (resource: never) => Promise<void>> = {
  folder: releaseFolder,
  labelled: releaseLabelled,
  'postgres-segment': async (segment) => (await import('../stores/postgres/segment.ts')).releaseSegment(segment),
  'postgres-holding': async (holding) => (await import('../stores/postgres/resource.ts')).dropFromServer(holding),
}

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

/**
 * For a dead owner's folder that a sandbox could write. Only shared memory that nothing uses is released, since a
 * forged record of that leads to no harm.
 */
export async function releaseUntrusted(dir: string): Promise<void> {
  for (const [, resource] of recordedResources(dir)) {
    if (resource.kind === 'postgres-segment') await release({ ...resource, check: undefined } as Resource)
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

async function release(resource: Resource): Promise<void> {
  const handler = RELEASES[resource.kind]
  if (!handler) throw new Error('it was made by a newer harness')
  await handler(resource as never)
}
