import type { Releases } from '../../ownership/release.ts'

export const releases: Releases = {
  'redis-claim': async (claim) => (await import('./existing/claims.ts')).releaseClaim(claim),
}
