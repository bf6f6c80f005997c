import { setTimeout } from 'node:timers/promises'
import { cleanUp } from './cleanup.ts'
import { recordedGroups } from './groups.ts'
import type { Owner } from './owner.ts'

/** On a crowded machine a killed process may be slow to go, and write on meanwhile. After these, a sweep has to finish. */
const TRIES = 3

// The guardian becomes this program the moment that its supervisor dies.
const [dir = '', record = ''] = process.argv.slice(2)
void cleanUpAfter(JSON.parse(record))

async function cleanUpAfter(owner: Owner): Promise<void> {
  for (let tries = 1; ; tries++) {
    const groups = recordedGroups(dir, owner.nonce, tries === 1)
    const [outcome] = await Promise.allSettled([cleanUp(dir, owner, { owner, groups })])
    if (tries === TRIES || (outcome.status === 'fulfilled' && outcome.value.pending.length === 0)) return
    await setTimeout(500)
  }
}
