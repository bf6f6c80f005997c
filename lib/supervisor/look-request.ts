import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { version } from '../../package.json'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf } from '../home/paths.ts'
import type { SocketFinding } from '../isolation/finding.ts'
import { startDir } from '../ownership/folders.ts'
import { isWithinReach } from '../ownership/holder.ts'
import type { Owner } from '../ownership/owner.ts'
import { signalAll } from '../process/signal.ts'
import { until } from '../process/until.ts'
import { readLive, type LiveRecord } from './record.ts'
import { WAKE } from './request.ts'

// A client asks for a look with an empty file and WAKE. The supervisor deletes the file once it has published.
// Unlike other requests, these need no lock, so any number of clients may ask at once.

const PREFIX = 'look-'
/** Seconds. After that, the supervisor's last look has to do. */
const TIMEOUT = 5

/** A stack's findings, after a look by its supervisor if this process can ask for one. */
export async function findingsNow(dir: string, owner: Owner, live: LiveRecord): Promise<SocketFinding[]> {
  if (live.phase !== 'settled' || live.version !== version || !isWithinReach(owner)) return live.sockets ?? []
  const file = join(startDir(dir, owner.nonce), PREFIX + newNonce())
  unless(UNWRITABLE, () => {
    writeFileSync(file, '')
    signalAll([owner.supervisor], WAKE)
  })
  await until(() => !existsSync(file), { timeout: TIMEOUT })
  return (readLive(dir, owner.nonce) ?? live).sockets ?? []
}

/** Answers all who have asked so far with one `look`. */
export async function answerLookRequests(dir: string, nonce: string, look: () => Promise<void>): Promise<void> {
  const files = entriesOf(startDir(dir, nonce)).filter((file) => basename(file).startsWith(PREFIX))
  if (files.length > 0) await look()
  for (const file of files) rmSync(file, { force: true })
}
