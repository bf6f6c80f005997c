import { hostname } from 'node:os'
import { basename, dirname, join } from 'node:path'
import { readRecord } from '../home/records.ts'
import { presenceOf } from '../process/system/presence.ts'
import { system } from '../process/system/system.ts'
import type { ProcessId } from '../process/system/types.ts'
import { isHeld } from './lifeline.ts'

/** A process, named well enough for any other to tell later whether it still runs. */
export interface Holder extends ProcessId {
  /** A FIFO beside the record. The records of harness 0.1 have none, and are judged by their pids. */
  lifeline?: string
  /** These two are empty if the system didn't tell. */
  machine: string
  boot: string
  pidNamespace: string
  /** A laptop's host name changes with its network, so it counts only where the two above are unknown. */
  host: string
}

export type Liveness = 'alive' | 'dead' | 'unknown'

const HOLDER_KEYS = ['pid', 'started', 'boot', 'machine', 'pidNamespace'] as const

let self: Holder | undefined

export function thisProcess(): Holder {
  return (self ??= {
    ...system.identify(process.pid),
    host: hostname(),
    machine: system.machine(),
    boot: system.boot(),
    pidNamespace: system.namespace('pid'),
  })
}

/** Reads a record that is a holder and has the `required` keys too. */
export function readHolder<T extends Holder>(file: string, required: readonly (keyof T)[] = []): T | undefined {
  const holder = readRecord<T>(file, [...HOLDER_KEYS, ...required])
  if (!holder?.lifeline) return holder
  // A container may have mounted the folder at another path. In a copy of the folder, nobody holds the copied lifeline.
  const beside = join(dirname(file), basename(holder.lifeline))
  return beside === holder.lifeline || isHeld(holder.lifeline) ? holder : { ...holder, lifeline: beside }
}

/** Without proof either way a holder is unknown, and is left alone. An owner is dead once it or its supervisor is. */
export function livenessOf(holder: Holder & { supervisor?: ProcessId }): Liveness {
  const { supervisor = holder } = holder
  const held = isHeld(holder.lifeline)
  if (held) {
    const hasEnded = supervisor.pid !== holder.pid && sharesPids(holder) && !system.mayBeRunning(holder)
    return hasEnded ? 'dead' : 'alive'
  }
  // A lifeline tells nothing across a network, or across a virtual machine's shared folder.
  if (!isSameBoot(holder)) return isSame(holder, 'machine') ? 'dead' : 'unknown'
  if (held === false) return 'dead'
  if (!sharesPids(holder)) return 'unknown'
  return system.mayBeRunning(holder) && system.mayBeRunning(supervisor) ? 'alive' : 'dead'
}

/** Whether the holder's pids mean anything to this process: the same boot, and the same pid namespace. */
export function isLocal(holder: Holder): boolean {
  return sharesPids(holder) && (isHeld(holder.lifeline) === true || isSameBoot(holder))
}

/** Whether this process could signal a living holder. A sandbox either hides it, or refuses the signal. */
export function isWithinReach(holder: Holder): boolean {
  return isLocal(holder) && presenceOf(holder.pid) !== 'forbidden'
}

export function isSameBoot(holder: Holder): boolean {
  return isSame(holder, 'boot')
}

function isSame(holder: Holder, key: 'boot' | 'machine'): boolean {
  const here = thisProcess()
  return holder[key] && here[key] ? holder[key] === here[key] : holder.host === here.host
}

/** On macOS, harness 0.1 recorded no namespace. */
function sharesPids({ pidNamespace }: Holder): boolean {
  return pidNamespace === '' || pidNamespace === system.namespace('pid')
}
