import { hostname } from 'node:os'
import { codeOf } from '../errors/error.ts'
import { system } from '../process/system/system.ts'
import type { Place, ProcessId } from '../process/system/types.ts'

/** A process, named well enough for any other to tell later whether it still runs. */
export interface Holder extends ProcessId, Place {
  /** For people only: a laptop's host name changes with its network. */
  host: string
}

/** The content of `owner.json`. */
export interface Owner extends Holder {
  /** New for every start, so that a late cleanup can't hit its successor. */
  nonce: string
  /** The process that started the others. It is the owner itself unless a lifeline ties it to one. */
  supervisor: ProcessId
  /** Whether it lasts until it is stopped, instead of ending with the process that started it. */
  kept: boolean
  /** Whether the folder, data included, ends with the owner. */
  temporary: boolean
  /** Patterns for the command lines of shared daemons, which are spared. */
  leave: string[]
  /** The worktree's folder. Its name is in many a command line, so `leave` doesn't see it. */
  root?: string
  /** The nonce of the test run or stack that this owner was started under. */
  within?: string
  /** For a stack with containers, the way to their engine. A cleanup needs it if the folder has been deleted. */
  engine?: Record<string, string>
  /** When a test run is overdue, in epoch milliseconds. */
  deadline?: number
}

export type Liveness = 'alive' | 'dead' | 'unknown'

export const HOLDER_KEYS = ['pid', 'started', 'boot', 'machine', 'pidNamespace'] as const

let self: Holder | undefined

export function thisProcess(): Holder {
  return (self ??= { host: hostname(), ...identify(process.pid), ...system.place() })
}

/** Names a process that is known to exist, such as a child not yet reaped. One that has ended gets start time 0. */
export function identify(pid: number): ProcessId {
  return { pid, started: system.processes([pid])[0]?.started ?? 0 }
}

/** An owner is dead once it or its supervisor is. Without proof either way it is unknown, and left alone. */
export function livenessOf(holder: Holder & { supervisor?: ProcessId }): Liveness {
  const here = thisProcess()
  if (holder.boot !== here.boot) return holder.machine === here.machine ? 'dead' : 'unknown'
  if (holder.pidNamespace !== here.pidNamespace) return 'unknown'
  const states = [holder, holder.supervisor ?? holder].map(localLiveness)
  return states.find((state) => state === 'dead') ?? states.find((state) => state === 'unknown') ?? 'alive'
}

/** Whether the holder's pids mean anything to this process: the same boot, and the same pid namespace. */
export function isLocal(holder: Holder): boolean {
  const here = thisProcess()
  return holder.boot === here.boot && holder.pidNamespace === here.pidNamespace
}

function localLiveness({ pid, started }: ProcessId): Liveness {
  const [entry] = system.processes([pid])
  if (entry) return entry.started === started ? 'alive' : 'dead'
  try {
    process.kill(pid, 0)
    return 'dead' // Not listed, yet it takes signals: a zombie.
  } catch (error) {
    return codeOf(error) === 'ESRCH' ? 'dead' : 'unknown'
  }
}

/** Unique, not secret. `Math.random` is seeded by the system, and spares every start the loading of node:crypto. */
export function newNonce(): string {
  return [0, 1]
    .map(() =>
      Math.floor(Math.random() * 2 ** 32)
        .toString(16)
        .padStart(8, '0'),
    )
    .join('')
}
