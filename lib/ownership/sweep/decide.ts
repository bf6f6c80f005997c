import type { Worktree } from '../../worktree/worktree.ts'
import type { Liveness } from '../holder.ts'

export interface SweepOptions {
  dryRun?: boolean
  /** Also ends the kept stacks of this worktree's repository, or of every project. */
  all?: Worktree | 'global'
  /** With `all`, also deletes those worktrees' data and snapshots. */
  purge?: boolean
  /** With `purge`, deletes the data of the repositories that are missing. */
  missing?: boolean
  /** The worktree at hand, whose repository is not missing even if it has been moved. */
  here?: Worktree
  /** Whether the project at hand has Compose services. Otherwise Docker is called only if a stack has used it. */
  usesCompose?: boolean
}

export interface Swept {
  id: string
  /** `project/worktree`, where a record tells. */
  name: string
  action: 'cleaned' | 'stopped' | 'removed' | 'left' | 'failed'
  reason: string
  /** For what is left, the safe way to be rid of it, if there is one. */
  hint?: string
}

/** What a sweep knows about one of harness's folders. */
export interface Folder {
  /** A worktree's, as opposed to a temporary stack's or a run's. */
  lasting: boolean
  owner?: {
    pid: number
    liveness: Liveness
    kept: boolean
    overdue: boolean
    /** Where it runs, if this process can't signal it there. */
    elsewhere?: string
  }
  /** `removed`: git no longer lists it. `deleted`: git does, but its folder is gone. `missing`: its repository is. */
  worktree: 'present' | 'removed' | 'deleted' | 'missing' | 'unrecorded'
  /** Whether `all` reaches it. */
  inReach: boolean
  hasData: boolean
  /** Where it was and what it takes, such as `/src/shop, 41 MB`, if its worktree is deleted or missing. */
  remains?: string
  /** The live process that is using or changing it. */
  user?: string
  /** Whether it has resources whose time is over, or the processes of a start that lost its record. */
  unreleased: boolean
}

export interface Decision extends Pick<Swept, 'action' | 'reason' | 'hint'> {
  /** `purge` stops whatever is in its way. `remove-unused` gives way to a first `up` that has begun since. */
  step?: 'end-owner' | 'purge' | 'remove-unused' | 'release'
}

/** What a sweep does about one folder, if anything. */
export function decide(
  folder: Folder,
  options: Pick<SweepOptions, 'purge' | 'missing'> & { inSandbox?: boolean },
): Decision | undefined {
  const { lasting, owner, worktree, inReach, user } = folder
  if (owner?.liveness === 'unknown') {
    const hint =
      lasting && !options.inSandbox
        ? 'If that is gone for good, go to its worktree and run harness down --force'
        : undefined
    return { action: 'left', reason: `its owner is ${owner.elsewhere}, and may still be running`, hint }
  }
  const dead = ofDeadOwner(owner)
  const living = dead ? undefined : owner
  const removal = lasting ? reasonToRemove(folder, options) : undefined
  if (living?.elsewhere) return inReach || removal ? left(`it runs ${living.elsewhere}`) : undefined
  if (removal) return user && worktree !== 'removed' ? left(`${user} is using it`) : purge(removal)
  if (isUnused(folder)) return { action: 'removed', reason: 'it has no worktree and no data', step: 'remove-unused' }
  if (inReach) {
    const holder = living && !living.kept ? `its owner (pid ${living.pid})` : user
    if (holder) return dead ?? left(`${holder} is using it`)
    if (lasting && options.purge) return purge('its data was to be purged')
    if (living && lasting) return { action: 'stopped', reason: 'it was kept', step: 'end-owner' }
    if (living) return { action: 'removed', reason: 'it was a kept temporary stack', step: 'end-owner' }
  }
  return dead ?? ofLeftovers(folder)
}

export function ofDeadOwner(owner: Folder['owner']): Decision | undefined {
  if (owner?.liveness === 'dead') return { action: 'cleaned', reason: 'its owner is dead', step: 'end-owner' }
  if (owner?.liveness !== 'alive' || !owner.overdue || owner.elsewhere) return undefined
  return { action: 'cleaned', reason: 'it ran past its deadline', step: 'end-owner' }
}

function reasonToRemove(
  { worktree }: Folder,
  { purge: purging, missing }: Pick<SweepOptions, 'purge' | 'missing'>,
): string | undefined {
  if (worktree === 'removed') return 'git no longer lists its worktree'
  return worktree === 'missing' && purging && missing ? 'its repository is missing' : undefined
}

function isUnused({ lasting, worktree, hasData, owner, user }: Folder): boolean {
  return lasting && (worktree === 'missing' || worktree === 'unrecorded') && !hasData && !owner && !user
}

function ofLeftovers({ lasting, owner, worktree, remains, user, unreleased }: Folder): Decision | undefined {
  // Its creator died before it wrote the owner record.
  if (!lasting) return owner || user ? undefined : { action: 'cleaned', reason: 'its owner is dead', step: 'purge' }
  if (unreleased) return { action: 'cleaned', reason: 'an earlier cleanup was unfinished', step: 'release' }
  if (worktree === 'missing') {
    const hint =
      'If every missing repository was deleted, and none moved or unmounted, run harness sweep --purge --missing'
    return { ...left(`its repository is missing (${remains})`), hint }
  }
  if (worktree !== 'deleted') return undefined
  const hint = 'If it was deleted, and not moved or unmounted, run git worktree remove on its path, then harness sweep'
  return { ...left(`its folder is gone, but git still lists it (${remains})`), hint }
}

function left(reason: string): Decision {
  return { action: 'left', reason }
}

function purge(reason: string): Decision {
  return { action: 'removed', reason, step: 'purge' }
}
