import { changesAfter, endOf, lastConclusion } from '../runner/last.ts'
import type { Failure, Verdict } from '../runner/verdict.ts'
import type { Worktree } from '../worktree/worktree.ts'
import type { Mask } from './secrets.ts'

const LISTED = 5

/** Without the failures' messages, which may hold the secrets of a temporary stack that no record knows any more. */
export interface Tests extends Pick<Verdict, 'verdict' | 'passed' | 'failed' | 'reason'> {
  finishedAt: number
  /** Whether files have changed since the run. */
  stale: boolean
  failures: Pick<Failure, 'name' | 'place'>[]
}

/** With no stack, nothing says what the worktree's secrets are, so there is no `mask` and only the counts are given. */
export async function testsOf(worktree: Worktree, mask?: Mask): Promise<Tests | null> {
  const last = lastConclusion(worktree)
  if (!last) return null
  const { verdict, passed, failed, reason, failures } = last.verdict
  const stale = (await changesAfter(worktree.root, last)).length > 0
  const counts = { verdict, passed, failed, finishedAt: endOf(last), stale }
  if (!mask) return { ...counts, reason: null, failures: [] }
  return {
    ...counts,
    reason: reason && mask(reason),
    failures: failures
      .flatMap((failure) => [failure, ...failure.alike])
      .slice(0, LISTED)
      .map(({ name, place }) => ({ name: mask(name), place: place && mask(place) })),
  }
}
