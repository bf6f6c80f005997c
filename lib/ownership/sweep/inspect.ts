import { existsSync, lstatSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { unless } from '../../errors/expected.ts'
import { entriesOf } from '../../home/paths.ts'
import { readRecord } from '../../home/records.ts'
import { sizeOf, sizeText } from '../../home/size.ts'
import { wasRemoved } from '../../worktree/removal.ts'
import { currentRoot, isListed, sameRepository } from '../../worktree/whereabouts.ts'
import type { Worktree } from '../../worktree/worktree.ts'
import { hasLostItsData, worktreeOf } from '../folders.ts'
import { isWithinReach, livenessOf } from '../holder.ts'
import { isHeld } from '../lifeline.ts'
import { readOwner, type Owner } from '../owner.ts'
import { placeOf } from '../reach.ts'
import { recordedResources, type Lifetime } from '../resources.ts'
import { unrecordedStarts } from '../settle.ts'
import { changerOf } from '../stack-lock.ts'
import { liveUser } from '../users.ts'
import type { Folder, SweepOptions } from './decide.ts'

/** The part of `stack.json` that says whose stack it is, in each format. */
interface StackNames {
  project?: string
  worktree?: Worktree
  plan?: { project: { name: string; worktree: Worktree } }
}

/** The names that harness gives. They end in 48 bits of a digest or 64 random ones. */
const NAMES = { stacks: /^[a-z\d-]+-[\da-f]{12}$/, temporary: /^\d+-[\da-f]{16}$/ }
const NONCE = /(^|\.)[\da-f]{16}(\.|$)/
/** Milliseconds in which a new temporary folder gets its owner record. */
const BIRTH = 2000

export function isLasting(dir: string): boolean {
  return basename(dirname(dir)) === 'stacks'
}

/** Whether harness made this folder, under this name. A user's copy of one carries the original's id. */
export function isHarnessFolder(dir: string): boolean {
  if (!NAMES[isLasting(dir) ? 'stacks' : 'temporary'].test(basename(dir))) return false
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) return false
  const id = isLasting(dir) ? worktreeOf(dir)?.id : undefined
  // A command that was killed early, or a cleanup late, leaves only a lock, drafts and lifelines.
  if (isLasting(dir) && id === undefined) return existsSync(join(dir, 'stack.json')) || entriesOf(dir).every(isScrap)
  return id === undefined || id === basename(dir)
}

/** Whose folder it is. It throws for a record in a newer format, which is not this version's to judge. */
export function namesOf(dir: string): { name: string; worktree?: Worktree } {
  const record = unless(['record-damaged'], () => readRecord<StackNames>(join(dir, 'stack.json'), [], 2))
  const worktree = worktreeOf(dir) ?? record?.worktree ?? record?.plan?.project.worktree
  const project = record?.project ?? record?.plan?.project.name ?? worktree?.repositoryName
  return { name: worktree ? `${project}/${worktree.name}` : basename(dir), worktree }
}

export async function inspect(dir: string, { all, here }: SweepOptions): Promise<Folder> {
  const owner = readOwner(dir)
  const { worktree } = namesOf(dir)
  const lasting = isLasting(dir)
  const state = worktree && lasting ? await stateOf(worktree, here) : worktree ? 'present' : 'unrecorded'
  return {
    lasting,
    owner: owner && ownerFacts(owner),
    worktree: state,
    inReach: all === 'global' || Boolean(all && worktree && sameRepository(all, worktree)),
    hasData: hasData(dir),
    remains: state === 'missing' || state === 'deleted' ? `${worktree?.root}, ${sizeText(sizeOf(dir))}` : undefined,
    user: userOf(dir) ?? (!lasting && !owner && isBeingMade(dir) ? 'a harness command' : undefined),
    unreleased: isUnfinished(dir) || recordedResources(dir).some(([, { lifetime }]) => isOver(dir, lifetime)),
  }
}

/** Whether a start has lost both its record and its supervisor, and so won't end by itself. */
export function isUnfinished(dir: string): boolean {
  return unrecordedStarts(dir).some((nonce) => isHeld(join(dir, `${nonce}.lifeline`)) === false)
}

export function hasData(dir: string): boolean {
  return ['modes', 'resources'].some((part) => entriesOf(join(dir, part)).length > 0)
}

export function ownerFacts(owner: Owner): NonNullable<Folder['owner']> {
  const liveness = livenessOf(owner)
  const isElsewhere = liveness === 'unknown' || (liveness === 'alive' && !isWithinReach(owner))
  const overdue = Date.now() > (owner.deadline ?? Infinity)
  return { pid: owner.pid, liveness, kept: owner.kept, overdue, elsewhere: isElsewhere ? placeOf(owner) : undefined }
}

/** A start's resources end with its owner record, and a mode's with the data. */
export function isOver(dir: string, lifetime: Lifetime): boolean {
  const owner = readOwner(dir)
  if ('nonce' in lifetime) return lifetime.nonce !== owner?.nonce
  // A reset renames runtime directories, so what one look finds counts only if no command has the lock, then or after.
  if (hasLostItsData(dir, lifetime)) return !changerOf(dir) && hasLostItsData(dir, lifetime) && !changerOf(dir)
  return !owner && !existsSync(join(dir, 'modes')) && !userOf(dir)
}

async function stateOf(worktree: Worktree, here: Worktree | undefined): Promise<Folder['worktree']> {
  if (currentRoot(worktree)) return 'present'
  if (await wasRemoved(worktree)) return 'removed'
  if (isListed(worktree)) return 'deleted'
  // A repository that has been moved is recorded at its old place until its next start.
  const hasMoved = here && here.git?.commonDir !== worktree.git?.commonDir && sameRepository(here, worktree)
  return hasMoved || here?.id === worktree.id ? 'present' : 'missing'
}

function userOf(dir: string): string | undefined {
  const user = liveUser(dir)
  if (user) return `${user.purpose} (pid ${user.pid})`
  const changer = changerOf(dir)
  return changer && `a harness command (pid ${changer.pid})`
}

function isBeingMade(dir: string): boolean {
  const entries = entriesOf(dir)
  if (entries.some((entry) => entry.endsWith('.lifeline'))) {
    return entries.some((entry) => entry.endsWith('.lifeline') && isHeld(entry))
  }
  return Date.now() - (lstatSync(dir, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) < BIRTH
}

function isScrap(entry: string): boolean {
  const name = basename(entry)
  if (name === 'users' || name === 'trash') return entriesOf(entry).every((inner) => NONCE.test(basename(inner)))
  return /^(turn\.json|(turn|owner)\.json\.lock)$/.test(name) || (NONCE.test(name) && /\.(draft|lifeline)$/.test(name))
}
