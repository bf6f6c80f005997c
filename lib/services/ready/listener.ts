import { basename } from 'node:path'
import { matchesLeave } from '../../ownership/daemons.ts'
import type { Scope } from '../../ownership/scope.ts'
import { holderOf, portTaken } from '../../ports/holder.ts'
import { acceptingAddress, tryConnection, type Loopback } from '../../ports/probe.ts'
import { system } from '../../process/system/system.ts'
import type { ProcessEntry } from '../../process/system/types.ts'
import type { Subject } from './probe.ts'

/** These have an engine listen on their behalf, as with `docker run -p $PORT:80`. */
const CONTAINER_CLIENTS = /^(docker|podman|nerdctl)(-compose|-remote)?$/
/** These open the port before they load the app, and keep it open if that fails. */
const OPENS_PORT_FIRST = /\b(uvicorn|gunicorn|hypercorn|granian|fastapi (dev|run)|systemfd)\b/

export interface Listening {
  address: Loopback
  /** Absent where the system doesn't show who listens. */
  pid?: number
  /** Whether it answered a client's hang-up, and so can be told from a frozen one later. */
  responds?: boolean
}

/** A service, as its supervisor or a client sees it. */
export type Listener = Pick<Subject, 'name' | 'leader'> & { scope: Pick<Scope, 'owner' | 'find'> }

/**
 * Where the service itself listens, or nothing while nothing listens there for good. Another program may take the port
 * while a service boots, and that is an error: its answers must never count as the service's.
 */
export async function ownListener(subject: Listener, port: number): Promise<Listening | undefined> {
  const address = await acceptingAddress(port)
  if (!address) return undefined
  // Vite and others open the port and close it again, to see whether it is free. Such a trial takes one connection at
  // most, even if its process is held up half way, and this is the second.
  const [reception, pid] = await Promise.all([
    tryConnection(address, port),
    system.listenerInGroup(subject.leader, port),
  ])
  if (reception === 'refused' || (reception === 'waiting' && (await opensPortFirst(subject)))) return undefined
  const own = pid ? { pid } : await ownHolder(subject, port)
  if (own) return { address, ...own, responds: reception === 'taken' }
  // Between those looks, a slow trial may have ended, and the server itself begun to listen.
  if ((await tryConnection(address, port)) === 'refused') return undefined
  const late = await ownHolder(subject, port)
  if (late) return { address, ...late }
  throw await portTaken(subject.name, port, 'To move to a free block, run harness up')
}

/** The ports that a service's processes listen on. */
export async function portsOf({ scope, name }: Subject): Promise<number[]> {
  const listeners = await system.listeners(pidsOf(await scope.members(name)))
  return [...new Set(listeners?.map(({ port }) => port))]
}

/** The listener, if it is the stack's as far as the system lets us see. */
async function ownHolder({ scope, name }: Listener, port: number): Promise<{ pid?: number } | undefined> {
  const { all, complete } = await scope.find()
  const listeners = complete ? await system.listeners(pidsOf(all), port) : undefined
  if (listeners?.length !== 0) return { pid: listeners?.[0]?.pid }
  const own = all.filter((member) => member.name === name)
  const holder = await holderOf(port)
  if (holder && matchesLeave(holder.command, scope.owner)) return { pid: holder.pid }
  if ((await commandsOf(own)).some((command) => CONTAINER_CLIENTS.test(basename(command.split(' ')[0] ?? ''))))
    return {}
  return !holder && (await mayBeHidden(own, port)) ? {} : undefined
}

async function opensPortFirst({ scope, name }: Listener): Promise<boolean> {
  const own = (await scope.find()).all.filter((member) => member.name === name)
  return (await commandsOf(own)).some((command) => OPENS_PORT_FIRST.test(command))
}

export async function commandsOf(processes: ProcessEntry[]): Promise<string[]> {
  return [...((await system.commands(pidsOf(processes)))?.values() ?? [])]
}

/** A program with privileges hides its descriptors, and some sandboxes hide every socket, even our block's claim. */
async function mayBeHidden(own: ProcessEntry[], port: number): Promise<boolean> {
  const isHidden = (await system.hidesSockets(pidsOf(own))) || !(await system.listeners([process.pid]))?.length
  return isHidden && (await acceptingAddress(port)) !== undefined
}

function pidsOf(processes: ProcessEntry[]): number[] {
  return processes.map(({ pid }) => pid)
}
