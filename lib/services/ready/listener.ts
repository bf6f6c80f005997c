import { holderOf, portTaken } from '../../ports/holder.ts'
import { isSpared } from '../../ownership/find.ts'
import type { ProcessId } from '../../process/system/types.ts'
import { system } from '../../process/system/system.ts'
import type { Subject } from './probe.ts'

/** These have an engine listen on their behalf, as with `docker run -p $PORT:80`. */
const CONTAINER_CLIENTS = /^\S*(docker|podman|nerdctl)/

/** Another program may take the port while a service boots. Its answers must never count as the service's. */
export function requireOwnListener({ scope, name }: Subject, port: number, leader: number): void {
  const listens = (processes: ProcessId[]): boolean => system.listeners(pidsOf(processes), port).length > 0
  // The server is usually the leader or one of the next few pids, which spares a search of every process.
  const near = system.processes(Array.from({ length: 4 }, (_, step) => leader + step))
  if (listens(near.filter(({ group }) => group === leader)) || listens(scope.members())) return

  const pids = pidsOf(scope.members(name))
  if ([...system.commands(pids).values()].some((command) => CONTAINER_CLIENTS.test(command))) return
  const holder = holderOf(port)
  if (holder ? isSpared(holder.command, scope.owner) : mayBeHidden(pids)) return
  throw portTaken(name, port, 'To move to a free block, run harness up')
}

/** The ports that a service's processes listen on. */
export function portsOf({ scope, name }: Subject): number[] {
  return [...new Set(system.listeners(pidsOf(scope.members(name))).map(({ port }) => port))]
}

/** A program with privileges hides its descriptors, and some sandboxes hide every socket, even our block's claim. */
function mayBeHidden(pids: number[]): boolean {
  return system.descriptors(pids, 1).size < pids.length || system.listeners([process.pid]).length === 0
}

function pidsOf(processes: ProcessId[]): number[] {
  return processes.map(({ pid }) => pid)
}
