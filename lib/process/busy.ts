import { setTimeout } from 'node:timers/promises'
import { system } from './system/system.ts'

/** Of a core. A watcher that polls its files stays below this, and a compiler on a crowded machine above. */
const BUSY_SHARE = 0.15

/** Whether some processes work during the next `seconds`. They are listed before and after, since they may fork. */
export async function isBusy(list: () => Promise<{ pid: number }[]>, seconds: number): Promise<boolean> {
  const times = async (): Promise<Map<number, number>> => system.cpuTimes((await list()).map(({ pid }) => pid))
  const before = await times()
  await setTimeout(seconds * 1000)
  const used = [...(await times())].reduce((sum, [pid, time]) => sum + time - (before.get(pid) ?? 0), 0)
  return used > BUSY_SHARE * seconds
}
