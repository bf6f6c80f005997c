import { basename } from 'node:path'
import { matchesLeave } from '../../ownership/daemons.ts'
import { holderOf, portTaken } from '../../ports/holder.ts'
import { acceptingAddress, takesConnection, type Loopback } from '../../ports/probe.ts'
import { system } from '../../process/system/system.ts'
import type { ProcessEntry } from '../../process/system/types.ts'
import type { Subject } from './probe.ts'

/** These have an engine listen on their behalf, as with `docker run -p $PORT:80`. */
const CONTAINER_CLIENTS = /^(docker|podman|nerdctl)(-compose|-remote)?$/

/**
 * The address on which the service itself listens, or none while nothing listens there for good. Another program may
 * take the port while a service boots, and that is an error: its answers must never count as the service's.
 */
export async function ownAddress(subject: Subject, port: number, leader: number): Promise<Loopback | undefined> {
  const address = await acceptingAddress(port)
  if (!address) return undefined
  // Vite and others open the port and close it again, to see whether it is free. Such a trial takes one connection at
  // most, even if its process is held up half way, and this is the second.
  const [isTaken, isInGroup] = await Promise.all([takesConnection(address, port), system.listenerInGroup(leader, port)])
  if (!isTaken) return undefined
  if (isInGroup || (await isOwn(subject, port))) return address
  // Between those looks, a slow trial may have ended, and the server itself begun to listen.
  if (!(await takesConnection(address, port))) return undefined
  if (await isOwn(subject, port)) return address
  throw await portTaken(subject.name, port, 'To move to a free block, run harness up')
}

/** The ports that a service's processes listen on. */
export async function portsOf({ scope, name }: Subject): Promise<number[]> {
  const listeners = await system.listeners(pidsOf(await scope.members(name)))
  return [...new Set(listeners?.map(({ port }) => port))]
}

/** Whether the listener is the stack's, as far as the system lets us see. */
async function isOwn({ scope, name }: Subject, port: number): Promise<boolean> {
  const { all, complete } = await scope.find()
  const listeners = complete ? await system.listeners(pidsOf(all), port) : undefined
  if (listeners?.length !== 0) return true
  const own = all.filter((member) => member.name === name)
  const holder = await holderOf(port)
  if (holder && matchesLeave(holder.command, scope.owner)) return true
  const commands = [...((await system.commands(pidsOf(own)))?.values() ?? [])]
  if (commands.some((command) => CONTAINER_CLIENTS.test(basename(command.split(' ')[0] ?? '')))) return true
  return !holder && (await mayBeHidden(own, port))
}

/** A program with privileges hides its descriptors, and some sandboxes hide every socket, even our block's claim. */
async function mayBeHidden(own: ProcessEntry[], port: number): Promise<boolean> {
  const isHidden = (await system.hidesSockets(pidsOf(own))) || !(await system.listeners([process.pid]))?.length
  return isHidden && (await acceptingAddress(port)) !== undefined
}

function pidsOf(processes: ProcessEntry[]): number[] {
  return processes.map(({ pid }) => pid)
}
