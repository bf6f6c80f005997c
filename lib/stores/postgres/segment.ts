import { spawnSync } from 'node:child_process'
import { readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { MISSING, unless } from '../../errors/expected.ts'
import type { Owner } from '../../ownership/owner.ts'
import { recordResource, type Resource } from '../../ownership/resources.ts'
import { presenceOf } from '../../process/system/presence.ts'
import { system } from '../../process/system/system.ts'

/** The System V segment that a Postgres ended by SIGKILL leaves behind. macOS allows only 32. */
export interface SegmentResource extends Resource {
  kind: 'postgres-segment'
  cluster: string
}

/** `cluster` is the data directory, and `name` tells it from the owner's others. */
export function recordSegment(dir: string, { nonce }: Owner, cluster: string, name: string = 'postgres'): void {
  const label = `the shared memory of ${cluster}`
  recordResource<SegmentResource>(dir, `${name}-${nonce}`, {
    kind: 'postgres-segment',
    label,
    lifetime: { nonce },
    cluster,
  })
}

/** Postgres takes the first free key from its folder's inode number up. */
const KEYS_TRIED = 64

/** Removes a segment that the process in the cluster's lock file made, under that cluster's key, and nobody uses. */
export function releaseSegment({ cluster }: Pick<SegmentResource, 'cluster'>): void {
  const pid = lockHolder(cluster)
  const folder = statSync(cluster, { bigint: true, throwIfNoEntry: false })
  if (!pid || !folder) return
  const first = Number(BigInt.asUintN(32, folder.ino))
  for (const { id, key, creator, attached } of segments()) {
    if (creator === pid && attached === 0 && (key - first) >>> 0 < KEYS_TRIED) spawnSync('ipcrm', ['-m', id])
  }
}

/** For a start. Postgres would refuse it if another process had since been given the pid in the lock file. */
export async function clearAfterCrash(cluster: string): Promise<void> {
  const pid = lockHolder(cluster)
  const commands = await system.commands(pid > 0 && presenceOf(pid) !== 'none' ? [pid] : [])
  // In doubt the lock file stays, and Postgres decides.
  if (!commands || commands.get(pid)?.includes(cluster)) return
  releaseSegment({ cluster })
  rmSync(join(cluster, 'postmaster.pid'), { force: true })
}

/** A single-user backend, such as initdb's, writes its pid negated. */
function lockHolder(cluster: string): number {
  return Math.abs(parseInt(unless(MISSING, () => readFileSync(join(cluster, 'postmaster.pid'), 'utf8')) ?? ''))
}

function segments(): { id: string; key: number; creator: number; attached: number }[] {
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
