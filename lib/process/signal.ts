import { unless } from '../errors/expected.ts'
import { presenceOf } from './system/presence.ts'
import { system } from './system/system.ts'
import type { ProcessId } from './system/types.ts'
import { until } from './until.ts'

/** Seconds after which a process that seems to linger is looked up, in case it is only a zombie. */
const FIRST_LOOK = 0.2

/** Stands for a whole process group, where its members can't be listed. */
export function wholeGroup(leader: number): ProcessId {
  return { pid: -leader, started: 0 }
}

export function groupExists(leader: number): boolean {
  return presenceOf(-leader) === 'ours'
}

export function mayBeRunning(id: ProcessId): boolean {
  return id.pid < 0 ? groupExists(-id.pid) : system.mayBeRunning(id)
}

/** The only place that sends a signal. Each process must have been identified within the last few seconds. */
export function signalAll(processes: ProcessId[], signal: NodeJS.Signals): void {
  for (const { pid } of processes.filter(mayBeRunning)) {
    unless(['ESRCH', 'EPERM'], () => {
      process.kill(pid, signal)
      // A stopped process handles no signal until it is continued.
      if (signal !== 'SIGKILL') process.kill(pid, 'SIGCONT')
    })
  }
}

/** Whether all of them ended within `timeout` seconds. */
export async function allEnded(processes: ProcessId[], timeout: number): Promise<boolean> {
  const start = process.uptime()
  let nextLook = FIRST_LOOK
  let left = processes
  const ended = async (): Promise<boolean> => {
    left = left.filter(mayBeRunning)
    if (left.every(({ pid }) => pid > 0) && process.uptime() - start > nextLook) {
      nextLook *= 3
      left = (await system.running(left)) ?? left
    }
    return left.length === 0
  }
  return (await until(ended, { timeout })) ?? false
}

/** Waits until the pids of ended processes are free. While one is a zombie, a check of its pid file finds it alive. */
export async function allReaped(processes: ProcessId[], timeout: number): Promise<void> {
  await until(() => processes.every(({ pid }) => presenceOf(pid) !== 'ours'), { timeout })
}
