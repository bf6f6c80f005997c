import { setTimeout } from 'node:timers/promises'
import { checkedNow } from '../stack/health.ts'
import { withHealthOf, type RunningStack } from '../stack/view.ts'

/** Milliseconds between checks of a stack, each of which may put a request in its log. */
const INTERVAL = 5000
/** Milliseconds that a reading waits for a check. The first has no earlier one to show, and must have time to see a crash. */
const WAIT = { first: 600, later: 100 }

interface Checks {
  /** When the next is due. Never, while one is under way. */
  dueAt: number
  latest?: RunningStack
}

/** By the stack's folder. */
const known = new Map<string, Checks>()

/** The stack with its latest health. A slow check shows in a later reading, and so holds up no other stack's row. */
export async function checkedLately(stack: RunningStack): Promise<RunningStack> {
  const checks = known.get(stack.dir) ?? { dueAt: 0 }
  known.set(stack.dir, checks)
  if (performance.now() >= checks.dueAt) {
    checks.dueAt = Infinity
    const check = checkedNow(stack).then((checked) => void (checks.latest = checked))
    const wait = setTimeout(checks.latest ? WAIT.later : WAIT.first)
    await Promise.race([check.finally(() => (checks.dueAt = performance.now() + INTERVAL)), wait])
  }
  return withHealthOf(checks.latest, stack)
}
