import { HarnessError } from '../errors/error.ts'
import { processName } from '../process/name.ts'
import { system } from '../process/system/system.ts'
import type { ProcessEntry } from '../process/system/types.ts'

export interface PortHolder extends ProcessEntry {
  command: string
}

/** The process that listens on a port, if this user may see it. It is only ever named, never signalled. */
export async function holderOf(port: number): Promise<PortHolder | undefined> {
  const entries = (await system.processes()) ?? []
  const pids = entries.map(({ pid }) => pid)
  const [listener] = (await system.listeners(pids, port)) ?? []
  const entry = entries.find(({ pid }) => pid === listener?.pid)
  return entry && { ...entry, command: (await system.commands([entry.pid]))?.get(entry.pid) ?? '' }
}

export function holderName(holder: PortHolder | undefined): string {
  return holder ? processName(holder.command, holder.pid) : "another user's process"
}

/** `name` is the holder's, where the caller knows a better one than its process's. */
export async function portTaken(key: string, port: number, hint: string, name?: string): Promise<HarnessError> {
  const message = `Port ${port}, which ${key} needs, is taken by ${name ?? holderName(await holderOf(port))}`
  return new HarnessError({ code: 'port-taken', message, hint })
}
