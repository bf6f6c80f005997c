import { HarnessError } from '../errors/error.ts'
import { processName } from '../process/name.ts'
import { system } from '../process/system/system.ts'

export interface PortHolder {
  pid: number
  command: string
}

/** The process that listens on a port, if this user may see it. It is only ever named, never signalled. */
export async function holderOf(port: number): Promise<PortHolder | undefined> {
  const pids = (await system.processes())?.map(({ pid }) => pid) ?? []
  const pid = (await system.listeners(pids, port))?.[0]?.pid
  return pid === undefined ? undefined : { pid, command: (await system.commands([pid]))?.get(pid) ?? '' }
}

export async function portTaken(key: string, port: number, hint: string): Promise<HarnessError> {
  const holder = await holderOf(port)
  const name = holder ? processName(holder.command, holder.pid) : "another user's process"
  return new HarnessError({
    code: 'port-taken',
    message: `Port ${port}, which ${key} needs, is taken by ${name}`,
    hint,
  })
}
