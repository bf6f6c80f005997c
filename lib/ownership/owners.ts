import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { expecting, MISSING, unless } from '../errors/expected.ts'
import { withBriefLock } from './brief-lock.ts'
import { createRecord, readRecord, UNREADABLE } from '../home/records.ts'
import { HOLDER_KEYS, livenessOf, thisProcess, type Holder, type Owner } from './owner.ts'
import type { ProcessId } from '../process/system/types.ts'

export function ownerPath(dir: string): string {
  return join(dir, 'owner.json')
}

export function readOwner(dir: string): Owner | undefined {
  return readRecord<Owner>(ownerPath(dir), [...HOLDER_KEYS, 'nonce', 'supervisor', 'leave'])
}

export function liveOwner(dir: string): Owner | undefined {
  const owner = unless(UNREADABLE, () => readOwner(dir))
  return owner && livenessOf(owner) === 'alive' ? owner : undefined
}

/** The `up --attach` that owns a worktree's stack, and so must own any that replaces it. */
export function attachedOwner(dir: string): ProcessId | undefined {
  const owner = liveOwner(dir)
  return owner && !owner.kept ? { pid: owner.pid, started: owner.started } : undefined
}

/** Whether the owner's record has been deleted or replaced. One that can't be read may still be its own. */
export function isDisowned(dir: string, { nonce }: Owner): boolean {
  return unless([...UNREADABLE, 'EACCES', 'EIO'], () => readOwner(dir)?.nonce !== nonce) ?? false
}

/** Written before anything starts. It fails if the folder has an owner already. */
export function createOwner(dir: string, owner: Owner): void {
  if (createRecord(ownerPath(dir), owner)) return
  throw new HarnessError({ code: 'busy', message: `${dir} already has an owner`, hint: 'Try again' })
}

/** Removes the record, unless a successor's has taken its place. */
export async function removeOwner(dir: string, owner: Owner): Promise<void> {
  const remove = (): void => {
    if (unless(UNREADABLE, () => readOwner(dir))?.nonce === owner.nonce) rmSync(ownerPath(dir), { force: true })
  }
  // Nobody else removes a living supervisor's record; a dead one's may have several cleanups at once.
  if (owner.supervisor.pid === process.pid) remove()
  else await withBriefLock(ownerPath(dir), remove).catch(expecting(MISSING))
}

/** Why an owner can't be judged from here. */
export function whyUnknown(owner: Holder): string {
  const here = thisProcess()
  if (owner.boot !== here.boot) return `on another machine (${owner.host})`
  if (owner.pidNamespace !== here.pidNamespace) return `in another container or pid namespace (${owner.host})`
  return 'hidden from this user or sandbox'
}

export function unknownOwnerError(owner: Holder): HarnessError {
  return new HarnessError({
    code: 'owner-unknown',
    message: `This stack belongs to pid ${owner.pid}, which is ${whyUnknown(owner)} and may still be running`,
    hint: 'Stop it from there. If that is gone for good, run harness down --force',
  })
}
