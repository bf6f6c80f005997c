import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import { factsOf } from '../errors/error.ts'
import { silent } from '../errors/progress.ts'
import { entriesOf } from '../home/paths.ts'
import { livenessOf, type Owner } from './owner.ts'
import { recordedResources, type Lifetime } from './resources.ts'
import { system } from '../process/system/system.ts'
import { wasRemoved } from '../worktree/removal.ts'
import { isInPlace, sameRepository } from '../worktree/whereabouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { endOwner, removeWhole } from './cleanup.ts'
import { down } from './down.ts'
import { creatorOf, temporaryDirs, worktreeDir, worktreeDirs, worktreeOf } from './folders.ts'
import { ownerPath, readOwner, whyUnknown } from './owners.ts'
import { readStackIfSound, rememberedStack } from '../supervisor/record.ts'
import { releaseResources } from './release.ts'
import { changerOf } from './stack-lock.ts'
import { liveUser } from './users.ts'

export interface SweepOptions {
  dryRun?: boolean
  /** Also ends the kept stacks of this worktree's repository, or of every project. */
  all?: Worktree | 'global'
  /** With `all`, also deletes those worktrees' data and snapshots. */
  purge?: boolean
  /** Whether the project at hand has Compose services. Otherwise Docker is called only if a stack has used it. */
  usesCompose?: boolean
}

export interface Swept {
  id: string
  /** `project/worktree`, where a record tells. */
  name: string
  action: 'cleaned' | 'stopped' | 'removed' | 'left' | 'failed'
  reason: string
}

interface Decision extends Pick<Swept, 'action' | 'reason'> {
  /** Returns the resources that were out of reach. */
  act?: () => Promise<string[]>
}

/** Cleans up after dead owners and removed worktrees, and with `all` after the living too. */
export async function sweep(options: SweepOptions): Promise<Swept[]> {
  const swept = await sweepDirs([...worktreeDirs(), ...temporaryDirs()], (dir) => decide(dir, options), options.dryRun)
  if (options.all && options.purge) swept.push(...(await sweepSnapshots(options)))
  const { sweepStrays } = await import('./strays.ts')
  return [...swept, ...(await sweepStrays(options))]
}

/** The part of a sweep that every `up` and `test` does. `except` is a folder that the caller sees to itself. */
export function sweepDeadOwners(except?: string): Promise<Swept[]> {
  const owned = [...worktreeDirs(), ...temporaryDirs()].filter((dir) => dir !== except && existsSync(ownerPath(dir)))
  return sweepDirs(owned, async (dir) => ofDeadOwner(dir, readOwner(dir)))
}

async function sweepSnapshots({ all, dryRun }: SweepOptions): Promise<Swept[]> {
  const { purgeSnapshots, snapshotsDir } = await import('../stores/snapshots/folder.ts')
  const worktree = all === 'global' ? undefined : all
  if (!existsSync(snapshotsDir(worktree))) return []
  const pending = dryRun ? [] : await purgeSnapshots(worktree)
  const entry = { id: 'snapshots', name: 'the snapshots' }
  if (pending.length > 0) return [{ ...entry, action: 'left', reason: pending.join('; ') }]
  return [{ ...entry, action: 'removed', reason: 'they were to be purged' }]
}

async function sweepDirs(
  dirs: string[],
  choose: (dir: string) => Promise<Decision | undefined>,
  dryRun = false,
): Promise<Swept[]> {
  const sweepOne = async (dir: string): Promise<Swept[]> => {
    let label = { id: basename(dir), name: basename(dir) }
    try {
      const decision = await choose(dir)
      if (!decision) return []
      const project = readStackIfSound(dir)?.plan.project
      if (project) label = { ...label, name: `${project.name}/${project.worktree.name}` }
      const pending = dryRun ? [] : ((await decision.act?.()) ?? [])
      if (pending.length > 0)
        return [{ ...label, action: 'left', reason: `a later sweep will release ${pending.join('; ')}` }]
      return [{ ...label, action: decision.action, reason: decision.reason }]
    } catch (error) {
      const { code, message } = factsOf(error)
      return [{ ...label, action: code.startsWith('record-') ? 'left' : 'failed', reason: message }]
    }
  }
  return (await Promise.all(dirs.map(sweepOne))).flat()
}

async function decide(dir: string, { all, purge }: SweepOptions): Promise<Decision | undefined> {
  const owner = readOwner(dir)
  const liveness = owner && livenessOf(owner)
  if (owner && liveness === 'unknown') return { action: 'left', reason: `its owner is ${whyUnknown(owner)}` }
  // A worktree that has only run tests has no stack record, and one in a newer format is not ours to judge.
  const worktree = rememberedStack(dir)?.plan.project.worktree ?? worktreeOf(dir)
  const lasting = worktreeDir({ id: basename(dir) }) === dir
  const removal = (reason: string): Decision => ({
    action: 'removed',
    reason,
    act: async () => (lasting || !owner ? (await down(dir, { purge: true }, silent)).pending : endOwner(dir, owner)),
  })
  if (worktree && lasting && (await wasRemoved(worktree))) return removal('git no longer lists its worktree')
  // Git never lists a plain folder, and a command that was killed early may not have said whose folder this is.
  const unlisted = !worktree || (!worktree.git && !isInPlace(worktree))
  const bare = lasting && !owner && ['modes', 'resources'].every((part) => entriesOf(join(dir, part)).length === 0)
  if (unlisted && bare && !userOf(dir, owner)) return removal('it has no worktree and no data')

  const dead = ofDeadOwner(dir, owner)
  if (all === 'global' || (all && worktree && sameRepository(all, worktree))) {
    const user = userOf(dir, dead ? undefined : owner)
    if (user) return dead ?? { action: 'left', reason: `${user} is using it` }
    if (lasting ? purge : owner && !dead)
      return removal(lasting ? 'its data was to be purged' : 'it was a kept temporary stack')
    if (owner && !dead) return { action: 'stopped', reason: 'it was kept', act: () => endOwner(dir, owner) }
  }
  return dead ?? ofLeftovers(dir, owner, lasting)
}

function ofDeadOwner(dir: string, owner: Owner | undefined): Decision | undefined {
  if (!owner) return undefined
  const liveness = livenessOf(owner)
  const overdue = liveness === 'alive' && Date.now() > (owner.deadline ?? Infinity)
  if (liveness !== 'dead' && !overdue) return undefined
  return {
    action: 'cleaned',
    reason: overdue ? 'it ran past its deadline' : 'its owner is dead',
    act: () => endOwner(dir, owner),
  }
}

/** What a cleanup couldn't reach, and folders whose creator died before it wrote the owner record. */
function ofLeftovers(dir: string, owner: Owner | undefined, lasting: boolean): Decision | undefined {
  if (!lasting) {
    if (owner || system.processes([creatorOf(dir)]).length > 0) return undefined
    return { action: 'cleaned', reason: 'its owner is dead', act: () => removeWhole(dir) }
  }
  const purged = !owner && !existsSync(`${dir}/modes`) && !userOf(dir, owner)
  const isOver = (lifetime: Lifetime): boolean =>
    'nonce' in lifetime ? lifetime.nonce !== readOwner(dir)?.nonce : purged
  if (!recordedResources(dir).some(([, { lifetime }]) => isOver(lifetime))) return undefined
  return { action: 'cleaned', reason: 'an earlier cleanup was unfinished', act: () => releaseResources(dir, isOver) }
}

/** The live process that owns, uses or is changing a stack, if any. */
function userOf(dir: string, owner: Owner | undefined): string | undefined {
  if (owner && !owner.kept) return `its owner (pid ${owner.pid})`
  const user = liveUser(dir)
  if (user) return `${user.purpose} (pid ${user.pid})`
  const changer = changerOf(dir)
  return changer && `a harness command (pid ${changer.pid})`
}
