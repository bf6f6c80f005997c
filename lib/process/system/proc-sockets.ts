import { openSync, readSync } from 'node:fs'
import { unless } from '../../errors/expected.ts'
import { descriptorsOf, link, rowsOf } from './proc-files.ts'
import type { Listener, TcpSocket } from './types.ts'

/** Listeners come first in each. To read one to its end takes the kernel 5 ms, however few rows it has. */
const TCP_TABLES = ['/proc/net/tcp', '/proc/net/tcp6']
const [CONNECTING, LISTENING, HEADING] = ['02', '0A', 'st']
/** 127.0.0.1, the same within IPv6, and ::1. */
const LOOPBACK = /^(0100007F|0{16}FFFF00000100007F|0{24}01000000):/
const [ROW, PAGE] = [128, 4096]

/** What a socket is, or null if it is neither a TCP listener nor a loopback connection. */
type Ends = Omit<TcpSocket, 'pid'> | null

/** The sockets of the latest question, by inode. A socket's ends never change, so only a new one needs the tables. */
let known = new Map<string, Ends>()

/** These stay open, which halves the cost of reading them hundreds of times a second. */
const counterFiles = new Map<string, number | undefined>()
const counterBuffer = Buffer.allocUnsafe(PAGE)

export function listeners(pids: number[], only?: number): Listener[] {
  const ports = new Map<string, number>()
  for (const [inode, port] of listeningSockets()) {
    if (only === undefined || port === only) ports.set(inode, port)
    if (port === only) break
  }
  const found: Listener[] = []
  // A server is more often a later process.
  for (const pid of ports.size > 0 ? pids.toReversed() : []) {
    for (const inode of inodesOf(pid)) {
      const port = ports.get(inode)
      if (port) found.push({ pid, port })
      if (port && only) return found
    }
  }
  return found
}

/** Whether any user's process listens on the port. */
export function hasListener(port: number): boolean {
  for (const [, listened] of listeningSockets()) if (listened === port) return true
  return false
}

export function sockets(pids: number[]): TcpSocket[] {
  const held = pids.flatMap((pid) => Array.from(inodesOf(pid), (inode) => ({ pid, inode })))
  const wanted = new Set(held.map(({ inode }) => inode))
  known = new Map([...known].filter(([inode]) => wanted.has(inode)))
  for (const [inode, ends] of known.size < wanted.size ? allSockets() : []) {
    if (wanted.has(inode)) known.set(inode, ends)
    if (known.size === wanted.size) break
  }
  return held.flatMap(({ pid, inode }) => {
    const ends = known.get(inode)
    return ends ? { pid, ...ends } : []
  })
}

/** How many connections have been begun, and how many TCP sockets there are. Some sandboxes show only zeros. */
export function socketActivity(): string | undefined {
  const begun = /^Tcp:(?: -?\d+){4} (\d+)/m.exec(readCounters('/proc/net/snmp'))?.[1]
  const open = /^TCP:.* alloc (\d+)/m.exec(readCounters('/proc/net/sockstat'))?.[1]
  return Number(begun) || Number(open) ? `${begun} ${open}` : undefined
}

/** Changes whenever a process or thread starts, where the system tells. */
export function latestPid(): string {
  return readCounters('/proc/sys/kernel/ns_last_pid')
}

function readCounters(path: string): string {
  if (!counterFiles.has(path))
    counterFiles.set(
      path,
      unless(['ENOENT', 'EACCES', 'EPERM'], () => openSync(path, 'r')),
    )
  const file = counterFiles.get(path)
  return file === undefined ? '' : counterBuffer.toString('latin1', 0, readSync(file, counterBuffer, 0, PAGE, 0))
}

/** A process's sockets, the latest first. */
function* inodesOf(pid: number): Generator<string> {
  for (const descriptor of descriptorsOf(pid)?.sort((a, b) => b - a) ?? []) {
    const inode = /^socket:\[(\d+)/.exec(link(`/proc/${pid}/fd/${descriptor}`) ?? '')?.[1]
    if (inode) yield inode
  }
}

function* listeningSockets(): Generator<[inode: string, port: number]> {
  for (const table of TCP_TABLES) {
    for (const [, local = '', , state, , , , , , inode = ''] of rowsOf(table, ROW)) {
      if (state === LISTENING) yield [inode, portOf(local)]
      else if (state !== HEADING) break
    }
  }
}

/** The sockets of this network namespace, the cheapest to learn of first. */
function* allSockets(): Generator<[inode: string, ends: Ends]> {
  for (const [, , , , , , inode = ''] of rowsOf('/proc/net/unix', PAGE)) yield [inode, null]
  for (const table of TCP_TABLES) {
    for (const [, local = '', remote = '', state, , , , , , inode = ''] of rowsOf(table, ROW)) {
      const port = portOf(local)
      if (state === LISTENING) yield [inode, { port }]
      else if (state !== CONNECTING) yield [inode, LOOPBACK.test(remote) ? { port, peer: portOf(remote) } : null]
    }
  }
  // A socket that stayed unknown would have every look read the TCP tables to their end.
  for (const table of ['/proc/net/udp', '/proc/net/udp6', '/proc/net/netlink']) {
    for (const fields of rowsOf(table, PAGE)) yield [fields[9] ?? '', null]
  }
}

function portOf(address: string): number {
  return parseInt(address.slice(-4), 16)
}
