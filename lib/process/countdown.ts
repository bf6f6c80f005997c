/** Seconds between ticks, and the most that one may count for. A longer gap was a pause. */
const TICK = 0.25
export const LONGEST_GAP = 1

/**
 * Calls `onEnd` once this process has run for `seconds`. Time that it spends stopped, as in a paused container or
 * a sleeping laptop, doesn't count; `onResume` then hears how many seconds are left. Returns the way to cancel it.
 */
export function countdown(seconds: number, onEnd: () => void, onResume?: (left: number) => void): () => void {
  let left = seconds
  let last = process.uptime()
  let lastDate = Date.now()
  const tick = (): void => {
    const gap = process.uptime() - last
    last += gap
    left -= gap > LONGEST_GAP ? TICK : gap
    if (left <= 0) return onEnd()
    // On Linux, the uptime stands still while the machine sleeps, and only the date shows the gap.
    if (gap > LONGEST_GAP || Date.now() - lastDate > LONGEST_GAP * 1000) onResume?.(left)
    lastDate = Date.now()
    timer = setTimeout(tick, Math.min(left, TICK) * 1000)
  }
  let timer = setTimeout(tick, Math.min(left, TICK) * 1000)
  return () => clearTimeout(timer)
}
