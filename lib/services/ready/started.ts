import { setTimeout } from 'node:timers/promises'
import { isBusy } from '../../process/busy.ts'
import type { Probe, Subject } from './probe.ts'

/** Seconds: before the first look, of each look, and after which a service that is still busy has started. */
const SETTLING = { first: 0.05, look: 0.1, longest: 3 }

/** With nothing to wait for, a service has started once its boot is over. Compose has seen to that for a container. */
export function startedProbe({ name, scope, published }: Subject): Probe {
  const startedAt = process.uptime()
  const booting = setTimeout(SETTLING.first * 1000)
  return {
    goal: () => 'start',
    async passes() {
      if (published || process.uptime() - startedAt > SETTLING.longest) return true
      await booting
      return !(await isBusy(() => scope.members(name), SETTLING.look))
    },
  }
}
