import { expect, vi } from 'vitest'
import { guardianOf, isAlive } from './ps.ts'

export * from './ps.ts'

/** Resolves with `check`'s answer once it stops throwing. */
export function eventually(check, seconds = 10) {
  return vi.waitFor(check, { timeout: seconds * 1000, interval: 50 })
}

/** Kills a supervisor and its guardian, so that only a sweep can clean up. */
export async function killKeepers(supervisorPid) {
  const pids = [guardianOf(supervisorPid), supervisorPid]
  for (const pid of pids) process.kill(pid, 'SIGKILL')
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]))
}

export function killIfAlive(pid) {
  if (isAlive(pid)) process.kill(pid, 'SIGKILL')
}
