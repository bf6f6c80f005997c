import { setTimeout } from 'node:timers/promises'
import { expecting } from '../errors/expected.ts'

/**
 * Runs a short, synchronous critical section. A holder that dies blocks others for two seconds, so anything
 * longer uses `withLock`, which follows its holder's life instead of the clock.
 */
export async function withBriefLock<T>(file: string, section: () => T): Promise<T> {
  const { default: lockfile } = await import('proper-lockfile')
  for (;;) {
    const release = await lockfile
      // The default throws from a timer, such as after a laptop's sleep.
      .lock(file, { realpath: false, stale: 2000, onCompromised: () => {} })
      .catch(expecting(['ELOCKED']))
    if (!release) {
      await setTimeout(10)
      continue
    }
    try {
      return section()
    } finally {
      await release().catch(expecting(['ERELEASED']))
    }
  }
}
