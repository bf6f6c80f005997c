import { existsSync, rmdirSync } from 'node:fs'
import { basename, join } from 'node:path'
import { expecting, unless } from '../errors/expected.ts'
import { entriesOf, removeTree } from '../home/paths.ts'
import { endMembers } from './end.ts'
import type { Search } from './find.ts'
import { forgetGroups, recordedGroups } from './groups.ts'
import { isLocal, type Owner } from './owner.ts'
import { allEnded, signalAll } from '../process/signal.ts'
import type { Engine } from '../services/compose/docker.ts'
import { labelled, releaseLabelled } from '../services/compose/release.ts'
import { discardData } from './folders.ts'
import { removeOwner } from './owners.ts'
import { releaseResources } from './release.ts'

/** Seconds that a supervisor may take beyond its services' own stop timeouts. */
const GRACE = 5

/**
 * The one cleanup, run by the supervisor, by its guardian, or by a sweep. It is safe to run twice, or late.
 * Returns the resources that were out of reach, whose records stay for a later sweep.
 */
export async function cleanUp(dir: string, owner: Owner, search: Partial<Search> = {}): Promise<string[]> {
  // After a reboot, or from another namespace, the recorded pids are strangers'.
  if (isLocal(owner)) await endMembers({ owner, ...search, groups: search.groups ?? recordedGroups(dir, owner.nonce) })
  return releaseOwner(dir, owner)
}

/** The cleanup's second half, once the processes have ended. */
export async function releaseOwner(dir: string, owner: Owner): Promise<string[]> {
  if (owner.engine && !existsSync(join(dir, 'resources'))) await releaseUnrecorded(owner.engine, owner.nonce)
  if (owner.temporary) return removeWhole(dir)
  const pending = await releaseResources(dir, (lifetime) => 'nonce' in lifetime && lifetime.nonce === owner.nonce)
  forgetGroups(dir, owner.nonce)
  await removeOwner(dir, owner)
  return pending
}

/** Ends an owner from outside: its supervisor cleans up if it can, and whatever it leaves is done here. */
export async function endOwner(dir: string, owner: Owner): Promise<string[]> {
  if (isLocal(owner)) {
    const patience = recordedGroups(dir, owner.nonce).reduce((sum, { stop }) => sum + stop.timeout, GRACE)
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      signalAll([owner.supervisor], signal)
      if (await allEnded([owner.supervisor], patience)) break
    }
  }
  return cleanUp(dir, owner)
}

/** Deletes a folder in which nothing runs, and releases all that it records. */
export async function removeWhole(dir: string): Promise<string[]> {
  const pending = await releaseResources(dir, () => true)
  discardData(dir)
  const last = ['resources', 'worktree.json', 'owner.json', 'turn.json']
  const entries = entriesOf(dir)
  for (const entry of entries) if (!last.includes(basename(entry))) removeTree(entry)
  if (pending.length > 0) return pending
  // The records of whose it is go last, so that a cleanup that is killed half way is found again.
  for (const name of last) removeTree(join(dir, name))
  unless(['ENOENT', 'ENOTEMPTY'], () => rmdirSync(dir))
  return []
}

/** If the engine is out of reach, a later sweep finds these by their labels. */
async function releaseUnrecorded(engine: Engine, nonce: string): Promise<void> {
  for (const key of ['nonce', 'builder'] as const) {
    await releaseLabelled(labelled(engine, key, nonce, { nonce })).catch(
      expecting(['no-docker', 'no-engine', 'docker']),
    )
  }
}
