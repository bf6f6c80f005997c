import { cleanUp } from './cleanup.ts'
import { recordedGroups } from './groups.ts'
import type { Owner } from './owner.ts'

// The guardian becomes this program the moment that its supervisor dies.
const [dir = '', record = ''] = process.argv.slice(2)
const owner: Owner = JSON.parse(record)
void cleanUp(dir, owner, { owner, groups: recordedGroups(dir, owner.nonce, true) })
