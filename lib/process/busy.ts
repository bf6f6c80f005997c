import { setTimeout } from 'node:timers/promises'
import { unless } from '../errors/expected.ts'
import { entriesOf } from '../home/paths.ts'
import { read } from './system/proc-files.ts'
import { hasProc, system } from './system/system.ts'

/** Of a core. A watcher that polls its files stays below this. */
const BUSY_SHARE = 0.15

/** Whether some processes work during the next `seconds`. They are listed before and after, since they may fork. */
export async function isBusy(
  list: () => Promise<{ pid: number }[]>,
  seconds: number,
  share: number = BUSY_SHARE,
): Promise<boolean> {
  const times = async (): Promise<Map<number, number>> => system.cpuTimes((await list()).map(({ pid }) => pid))
  const before = await times()
  await setTimeout(seconds * 1000)
  const after = await times()
  const used = [...after].reduce((sum, [pid, time]) => sum + time - (before.get(pid) ?? 0), 0)
  return used > share * seconds || (hasProc && [...after.keys()].some(wantsCore))
}

/** On a crowded machine a process at work may get almost no time, but one of its threads is then in the run queue. */
function wantsCore(pid: number): boolean {
  const threads = unless(['ESRCH', 'EACCES', 'EPERM'], () => entriesOf(`/proc/${pid}/task`)) ?? []
  return threads.some((thread) => /\) R [^)]*$/.test(read(`${thread}/stat`) ?? ''))
}
