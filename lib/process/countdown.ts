/** Seconds between ticks, and the most that one may count for. A longer gap was a pause. */
const TICK = 0.25
export const LONGEST_GAP = 1

/**
 * Calls `onEnd` once this process has run for `seconds`. Time that it spends stopped, as in a paused container or
 * virtual machine, doesn't count; `onResume` then hears how many seconds are left. Returns the way to cancel it.
 */
export function countdown(seconds: number, onEnd: () => void, onResume?: (left: number) => void): () => void {
  let left = seconds
  let last = process.uptime()
  const tick = (): void => {
    const gap = process.uptime() - last
    last += gap
    left -= gap > LONGEST_GAP ? TICK : gap
    if (left <= 0) return onEnd()
    if (gap > LONGEST_GAP) onResume?.(left)
    timer = setTimeout(tick, Math.min(left, TICK) * 1000)
  }
  let timer = setTimeout(tick, Math.min(left, TICK) * 1000)
  return () => clearTimeout(timer)
}
