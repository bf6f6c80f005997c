import { execFile, spawnSync } from 'node:child_process'
import { readFileSync, rmSync, statSync, watch } from 'node:fs'
import { join } from 'node:path'
import { MISSING, unless } from '../../errors/expected.ts'
import { isHomeWritable } from '../../home/paths.ts'
import type { Owner } from '../../ownership/owner.ts'
import { recordResource, type Resource } from '../../ownership/resources.ts'
import type { Launch } from '../../ownership/scope.ts'
import { currentSandbox } from '../../process/sandbox.ts'
import { presenceOf } from '../../process/system/presence.ts'
import { system } from '../../process/system/system.ts'

/** The System V segment, and on macOS the semaphores, that a Postgres ended by SIGKILL leaves behind. */
export interface SegmentResource extends Resource {
  kind: 'postgres-segment'
  /** The data directory. */
  cluster: string
  /** A run of Postgres that frees them all. */
  check?: Launch
}

interface Segment {
  id: string
  key: number
  creator: number
  /** How many processes are using it. */
  attached: number
}

type Cluster = Pick<SegmentResource, 'cluster' | 'check'>

const LOCK_FILE = 'postmaster.pid'
/** Postgres takes the first free key from its folder's inode number up. */
const KEYS_TRIED = 64

/** `name` tells the cluster from the owner's others. */
export function recordSegment(dir: string, { nonce }: Owner, cluster: Cluster, name: string = 'postgres'): void {
  const label = `the shared memory of ${cluster.cluster}`
  recordResource<SegmentResource>(dir, `${name}-${nonce}`, {
    kind: 'postgres-segment',
    label,
    lifetime: { nonce },
    ...cluster,
  })
  // A sandbox's end kills Postgres and its guardian at once, and may take the substitute home with this record too.
  if (process.platform === 'linux' && currentSandbox() && !isHomeWritable()) tieSegmentsToUsers(cluster.cluster)
}

/**
 * Removes each segment as soon as a backend notes it in the lock file, initdb's included. Linux keeps a removed
 * segment until its last user has ended.
 */
function tieSegmentsToUsers(cluster: string): void {
  const onChange = (_: string, file: string | null): void => {
    if (file === LOCK_FILE) remove(segmentsOf(cluster).filter(({ attached }) => attached > 0))
  }
  // On a machine that is out of watches, the record alone remains.
  unless(['ENOSPC', 'EMFILE'], () => watch(cluster, { persistent: false }, onChange))
}

/** Frees what the server in the cluster's lock file left. One that stopped cleanly has left no lock file. */
export async function releaseSegment({ cluster, check }: Cluster): Promise<void> {
  // If it fails, the lock file stays, and leads to the segment at least.
  if (check && readLockFile(cluster)) await new Promise((resolve) => execFile(check.file, check.args, check, resolve))
  remove(segmentsOf(cluster).filter(({ attached }) => attached === 0))
}

/** For a start. Postgres would refuse it if another process had since been given the pid in the lock file. */
export async function clearAfterCrash(cluster: string): Promise<void> {
  const pid = readLockFile(cluster)?.pid ?? 0
  const commands = await system.commands(pid > 0 && presenceOf(pid) !== 'none' ? [pid] : [])
  // In doubt the lock file stays, and Postgres decides.
  if (!commands || commands.get(pid)?.includes(cluster)) return
  // A server that was started by hand may name its folder otherwise, or not at all.
  if (segmentsOf(cluster).some(({ attached }) => attached > 0)) return
  await releaseSegment({ cluster })
  rmSync(join(cluster, LOCK_FILE), { force: true })
}

function remove(doomed: Segment[]): void {
  for (const { id } of doomed) spawnSync('ipcrm', ['-m', id], { stdio: 'ignore' })
}

function readLockFile(cluster: string): { pid: number; segment?: string } | undefined {
  const lines = unless(MISSING, () => readFileSync(join(cluster, LOCK_FILE), 'utf8'))?.split('\n')
  // A single-user backend, such as initdb's, writes its pid negated.
  const pid = Math.abs(parseInt(lines?.[0] ?? ''))
  return pid ? { pid, segment: lines?.[6]?.trim().split(/ +/)[1] } : undefined
}

/** The segments of the server in the cluster's lock file. */
function segmentsOf(cluster: string): Segment[] {
  const lock = readLockFile(cluster)
  const folder = statSync(cluster, { bigint: true, throwIfNoEntry: false })
  if (!lock || !folder) return []
  const first = Number(BigInt.asUintN(32, folder.ino))
  // A server in a sandbox knew itself by another pid. One that is killed early has yet to write its segment's id.
  return segments().filter(
    ({ id, key, creator }) => (creator === lock.pid || id === lock.segment) && (key - first) >>> 0 < KEYS_TRIED,
  )
}

function segments(): Segment[] {
  const linux = process.platform === 'linux'
  const table = linux
    ? unless(MISSING, () => readFileSync('/proc/sysvipc/shm', 'utf8'))
    : spawnSync('ipcs', ['-m', '-o', '-p'], { encoding: 'utf8' }).stdout
  // key shmid perms size cpid lpid nattch, or T ID KEY MODE OWNER GROUP NATTCH CPID LPID.
  const [key, creator] = linux ? [0, 4] : [2, 7]
  return (table ?? '').split('\n').map((line) => {
    const cells = line.trim().split(/\s+/)
    return { id: cells[1] ?? '', key: Number(cells[key]), creator: Number(cells[creator]), attached: Number(cells[6]) }
  })
}
