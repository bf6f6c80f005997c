import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { expecting, MISSING, unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, homePath, mainHomePath, privateDir } from '../home/paths.ts'
import { createRecord, UNREADABLE } from '../home/records.ts'
import { system } from '../process/system/system.ts'
import type { ProcessId } from '../process/system/types.ts'
import { withBriefLock } from './brief-lock.ts'
import { livenessOf, readHolder, thisProcess, type Holder } from './holder.ts'
import { openLifeline } from './lifeline.ts'
import { inheritedNonce } from './marks.ts'

/** The content of `owner.json`. Its supervisor holds the lifeline. */
export interface Owner extends Holder {
  /** New for every start, so that a late cleanup can't hit its successor. */
  nonce: string
  /** The process that starts the others. The owner is this one, or the one that the stack ends with. */
  supervisor: ProcessId
  /** Whether it lasts until it is stopped, instead of ending with the process that started it. */
  kept: boolean
  /** Whether the folder, data included, ends with the owner. */
  temporary: boolean
  /** Patterns for the command lines of shared daemons, which are spared. */
  leave: string[]
  /** The worktree's folder. Its name is in many a command line, so `leave` doesn't see it. */
  root?: string
  /** Its loopback addresses can be reached only from this network namespace. */
  network?: string
  /** The nonce of the test run or stack that this owner was started under. */
  within?: string
  /** For a stack with containers, the way to their engine. A cleanup needs it if the folder has been deleted. */
  engine?: Record<string, string>
  /** When a test run is overdue, in epoch milliseconds. */
  deadline?: number
}

export type NewOwner = Omit<Owner, Exclude<keyof Holder, keyof ProcessId> | 'nonce' | 'network'>

export function ownerPath(dir: string): string {
  return join(dir, 'owner.json')
}

/** A second lifeline, which the owner's processes inherit. It tells from outside their sandbox whether any is left. */
export function processesLifeline(dir: string, { nonce }: Pick<Owner, 'nonce'>): string {
  return join(dir, `${nonce}.processes`)
}

/**
 * Records an owner, before anything starts, and fails if the folder has one already. This process holds the lifeline
 * until `letGo`; a supervisor of its own must have joined it by then.
 */
export function createOwner(dir: string, fields: NewOwner): { owner: Owner; letGo: () => void } {
  const nonce = newNonce()
  // A sweep may remove the folder for as long as it is empty.
  const open = (): ReturnType<typeof openLifeline> => openLifeline(join(privateDir(dir), `${nonce}.lifeline`))
  const { path, letGo } = unless(MISSING, open) ?? open()
  const owner: Owner = { ...thisProcess(), ...fields, nonce, lifeline: path, network: system.namespace('net') }
  try {
    openLifeline(processesLifeline(dir, owner)).letGo()
    if (createRecord(ownerPath(dir), owner)) return { owner, letGo }
    throw new HarnessError({ code: 'busy', message: `${dir} already has an owner`, hint: 'Try again' })
  } catch (error) {
    removeLifelines(dir, owner)
    letGo()
    throw error
  }
}

export function readOwner(dir: string): Owner | undefined {
  return readHolder<Owner>(ownerPath(dir), ['nonce', 'supervisor', 'leave'])
}

export function liveOwner(dir: string): Owner | undefined {
  const owner = unless(UNREADABLE, () => readOwner(dir))
  return owner && livenessOf(owner) === 'alive' ? owner : undefined
}

/** Whether this process runs under the owner in `dir`, or a temporary one. A spared tmux keeps the mark of a dead one. */
export function runsUnderOwner(dir: string): boolean {
  const nonce = inheritedNonce()
  if (!nonce) return false
  const temporary = [homePath('temporary'), mainHomePath('temporary')].flatMap(entriesOf)
  return [dir, ...temporary].some((folder) => unless(UNREADABLE, () => readOwner(folder))?.nonce === nonce)
}

/** The `up --attach` that owns a worktree's stack, and so must own any that replaces it. */
export function attachedOwner(dir: string): ProcessId | undefined {
  const owner = liveOwner(dir)
  return owner && !owner.kept ? { pid: owner.pid, started: owner.started } : undefined
}

/** Whether the owner's record has been deleted or replaced. One that can't be read may still be its own. */
export function isDisowned(dir: string, { nonce }: Pick<Owner, 'nonce'>): boolean {
  return unless([...UNREADABLE, 'EACCES', 'EIO'], () => readOwner(dir)?.nonce !== nonce) ?? false
}

/** Removes the record, unless a successor's has taken its place. */
export async function removeOwner(dir: string, owner: Owner): Promise<void> {
  // This goes first, or a spared daemon that holds it would pass for a start that has lost its record.
  rmSync(processesLifeline(dir, owner), { force: true })
  const remove = (): void => {
    if (unless(UNREADABLE, () => readOwner(dir))?.nonce === owner.nonce) rmSync(ownerPath(dir), { force: true })
  }
  // Nobody else removes a living supervisor's record; a dead one's may have several cleanups at once.
  if (owner.supervisor.pid === process.pid && owner.pidNamespace === system.namespace('pid')) remove()
  else if (!isDisowned(dir, owner)) await withBriefLock(ownerPath(dir), remove).catch(expecting(MISSING))
  removeLifelines(dir, owner)
}

function removeLifelines(dir: string, owner: Owner): void {
  for (const path of [join(dir, `${owner.nonce}.lifeline`), processesLifeline(dir, owner)])
    rmSync(path, { force: true })
}
