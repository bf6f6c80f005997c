import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { version } from '../../package.json'
import { unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf } from '../home/paths.ts'
import { startDir } from '../ownership/folders.ts'
import { isWithinReach } from '../ownership/holder.ts'
import { signalAll } from '../process/signal.ts'
import { until } from '../process/until.ts'
import type { FoundStack } from '../stack/view.ts'
import { UNWRITABLE } from '../supervisor/cause.ts'
import { readLive } from '../supervisor/record.ts'
import { WAKE } from '../supervisor/request.ts'
import type { SocketFinding } from './finding.ts'

// A client asks for a look with an empty file and WAKE. The supervisor deletes the file once it has published.
// Unlike other requests, these need no lock, so any number of clients may ask at once.

const PREFIX = 'look-'
/** Seconds. After that, the supervisor's last look has to do. */
const TIMEOUT = 2

/** A stack's findings, after a look by its supervisor if this process can ask for one. */
export async function findingsNow({ dir, owner, live }: FoundStack): Promise<SocketFinding[]> {
  if (!owner || live?.phase !== 'settled' || live.version !== version || !isWithinReach(owner))
    return live?.sockets ?? []
  const file = join(startDir(dir, owner.nonce), PREFIX + newNonce())
  unless([...UNWRITABLE, 'EPERM'], () => {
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
