import type { Releases } from '../../ownership/release.ts'
import type { SegmentResource } from './segment.ts'

export const releases: Releases = {
  'postgres-segment': async (segment) => (await import('./segment.ts')).releaseSegment(segment),
  'postgres-holding': async (holding) => (await import('./resource.ts')).dropFromServer(holding),
}

/** Only shared memory that nothing uses is released, and no program from the record is run. */
export const harmless: Releases = {
  'postgres-segment': async ({ cluster }: SegmentResource) =>
    (await import('./segment.ts')).releaseSegment({ cluster }),
}
