import { setTimeout } from 'node:timers/promises'
import { LONGEST_GAP } from './countdown.ts'

export interface Wait {
  /** Seconds after which the answer is `undefined`. Time that this process spends stopped doesn't count. */
  timeout?: number
  signal?: AbortSignal
}

type Falsy = false | null | undefined

/** Polls until `check` has an answer. Polling slows as the wait grows, adding at most 2% to it. */
export async function until<T>(check: () => T | Falsy | Promise<T | Falsy>): Promise<T>
export async function until<T>(check: () => T | Falsy | Promise<T | Falsy>, wait: Wait): Promise<T | undefined>
export async function until<T>(
  check: () => T | Falsy | Promise<T | Falsy>,
  { timeout = Infinity, signal }: Wait = {},
): Promise<T | undefined> {
  let start = process.uptime()
  for (;;) {
    signal?.throwIfAborted()
    const answer = await check()
    if (answer) return answer
    const seconds = process.uptime() - start
    if (seconds >= timeout) return undefined
    await setTimeout(Math.min(100, Math.max(1, seconds * 20)))
    const gap = process.uptime() - start - seconds
    if (gap > LONGEST_GAP) start += gap
  }
}
