import { factsOf } from '../errors/error.ts'
import { releaseFolder } from './outside-folder.ts'
import { forgetResource, recordedResources, type Lifetime, type Resource } from './resources.ts'
import { releaseLabelled } from '../services/compose/release.ts'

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

async function release(resource: Resource): Promise<void> {
  const handler = RELEASES[resource.kind]
  if (!handler) throw new Error('it was made by a newer harness')
  await handler(resource as never)
}
