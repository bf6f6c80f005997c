import { rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { entriesOf } from '../home/paths.ts'
import { quote } from '../process/shell.ts'
import { until } from '../process/until.ts'
import { endOwner, GRACE, releaseStart } from './cleanup.ts'
import { endMembers } from './end.ts'
import { recordedGroups } from './groups.ts'
import { isWithinReach, livenessOf } from './holder.ts'
import { isHeld } from './lifeline.ts'
import { isDisowned, processesLifeline, readOwner, type Owner } from './owner.ts'
import { outOfReachError, unknownOwnerError } from './reach.ts'

/**
 * The stack's living owner, for a command that has its lock and is about to change it. Without one, it returns only
 * once nothing of any earlier start still runs, so that no second server is ever started on the same data.
 */
export async function settleOwner(dir: string, progress: Progress): Promise<Owner | undefined> {
  const owner = readOwner(dir)
  const liveness = owner && livenessOf(owner)
  if (owner && liveness === 'unknown') throw unknownOwnerError(owner)
  if (owner && liveness === 'alive') {
    if (isWithinReach(owner)) return owner
    throw outOfReachError(owner)
  }
  progress.waiting("the previous stack's processes to end")
  if (owner) await endOwner(dir, owner)
  await endUnrecorded(dir)
  return undefined
}

/** The nonces of the starts whose owner record was deleted or damaged, which their lifelines' names still tell. */
export function unrecordedStarts(dir: string): string[] {
  return entriesOf(dir)
    .filter((entry) => entry.endsWith('.processes'))
    .map((entry) => basename(entry, '.processes'))
    .filter((nonce) => isDisowned(dir, { nonce }))
}

/** Sees those starts out. Returns whether any of them was still running. */
export async function endUnrecorded(dir: string): Promise<boolean> {
  let wasRunning = false
  for (const nonce of unrecordedStarts(dir)) {
    const [lifeline, processes] = [join(dir, `${nonce}.lifeline`), processesLifeline(dir, { nonce })]
    const groups = recordedGroups(dir, nonce)
    const isRecorded = (): boolean => !isDisowned(dir, { nonce })
    const hadProcesses = isHeld(processes) === true
    // A supervisor stops by itself when it finds its record gone. A new start is about to write its record.
    const timeout = groups.reduce((sum, { stop }) => sum + stop.timeout, GRACE)
    if (!(await until(() => !isHeld(lifeline) || isRecorded(), { timeout }))) throw stillInUseError(lifeline)
    if (isRecorded()) continue
    if (isHeld(processes)) {
      const owner = { nonce, supervisor: { pid: 0, started: 0 }, leave: [] }
      // The recorded pids may be another namespace's, so only marks count.
      const { all } = await endMembers({ owner, groups: groups.map((group) => ({ ...group, ...NO_PIDS })) })
      if (all.length === 0 && isHeld(processes)) throw stillInUseError(processes)
    }
    await releaseStart(dir, nonce)
    for (const path of [lifeline, processes]) rmSync(path, { force: true })
    wasRunning ||= hadProcesses
  }
  return wasRunning
}

const NO_PIDS = { leader: { pid: Number.NaN, started: 0 }, descendants: [] }

function stillInUseError(lifeline: string): HarnessError {
  return new HarnessError({
    code: 'out-of-reach',
    message: "An earlier start of this stack is still running, and can't be ended from here",
    hint: `To see its processes, run this outside any sandbox or container: lsof ${quote(lifeline)}`,
  })
}
