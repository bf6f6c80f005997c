import { existsSync } from 'node:fs'
import { isHomeWritable } from '../home/paths.ts'
import type { SweepOptions, Swept } from '../ownership/sweep/decide.ts'
import { sweepHome } from '../ownership/sweep/sweep.ts'
import { purgeSnapshots, snapshotsDir } from '../stores/snapshots/folder.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { sweepStrays } from './compose/strays.ts'

/** Cleans up after dead owners and removed worktrees, and with `all` after the living too. */
export async function sweep(options: SweepOptions): Promise<Swept[]> {
  const { all, purge } = options
  const { swept, missing } = await sweepHome(options)
  const purged = all === 'global' ? [undefined] : [all ?? [], missing].flat()
  if (purge) swept.push(...(await sweepSnapshots(purged, options)))
  return [...swept, ...(await sweepStrays(options))]
}

/** `undefined` stands for every repository. */
async function sweepSnapshots(repositories: (Worktree | undefined)[], { dryRun }: SweepOptions): Promise<Swept[]> {
  const present = repositories.filter((worktree) => existsSync(snapshotsDir(worktree)))
  if (present.length === 0) return []
  const pending: string[] = []
  for (const worktree of dryRun ? [] : present) pending.push(...(await purgeSnapshots(worktree)))
  const entry = { id: 'snapshots', name: isHomeWritable() ? 'the snapshots' : "the sandboxed runs' snapshots" }
  if (pending.length > 0) return [{ ...entry, action: 'left', reason: pending.join('; ') }]
  return [{ ...entry, action: 'removed', reason: 'they were to be purged' }]
}
