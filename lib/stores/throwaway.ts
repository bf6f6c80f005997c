import { randomBytes } from 'node:crypto'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { quoteFailure } from '../errors/quote.ts'
import { newNonce } from '../home/nonce.ts'
import { readRecord, writeRecord } from '../home/records.ts'
import { withLock } from '../ownership/lock.ts'
import type { Launch, Scope } from '../ownership/scope.ts'
import { claimPorts } from '../ports/claim.ts'
import { temporaryRange } from '../ports/hash.ts'
import { acceptingAddress } from '../ports/probe.ts'
import { until } from '../process/until.ts'
import { keyOf } from '../worktree/digests.ts'
import type { Snapshot } from './snapshots/snapshot.ts'
import type { CopyRequest } from './store.ts'

/** A server that needn't survive a crash. */
export interface Throwaway {
  launchOn(port: number): Launch
  /** What it logs once it is ready. */
  readyLine: string
  /** `problem` follows the server's name, as in `stopped before it was ready`. `detail` is from its log. */
  errorFor(problem: string, detail: string[]): Error
}

export function newPassword(): string {
  return randomBytes(18).toString('hex')
}

/** Starts it as the group `name`. Returns its port. */
export async function startServer(scope: Scope, name: string, server: Throwaway): Promise<number> {
  const claim = await claimPorts({ range: temporaryRange(newNonce()), keys: [name], pinned: {} }, { others: () => [] })
  try {
    const port = claim.ports.numbers[name] ?? 0
    const log = join(scope.dir, `${name}.log`)
    const output = openSync(log, 'w', 0o600)
    const child = scope.spawn(name, server.launchOn(port), ['ignore', output, output])
    closeSync(output)
    child.unref()
    let ending: string | undefined
    child.on('exit', () => (ending = 'stopped')).on('error', ({ message }) => (ending = `failed (${message})`))
    await until(() => ending ?? readFileSync(log, 'utf8').includes(server.readyLine))
    if (ending) throw server.errorFor(`${ending} before it was ready`, quoteFailure(readFileSync(log, 'utf8')))
    return port
  } finally {
    // The server's own port now keeps stacks off the block.
    claim.release()
  }
}

/**
 * The URL of the host's server for a snapshot. Whichever process asks first starts it, as the group that `start` is
 * given the name of. It ends with the host, even if the snapshot has been replaced by then. `title` is for messages.
 */
export function serverOnHost(
  request: CopyRequest,
  snapshot: Snapshot<object>,
  title: string,
  start: (name: string) => Promise<string>,
): Promise<string> {
  const host = request.host()
  const name = `_${request.database.engine}-${keyOf([snapshot.dir, snapshot.built])}`
  const path = join(host.dir, name)
  const waiting = (): void => request.progress.waiting(title)
  return withLock(`${path}.turn`, waiting, async () => {
    const running = readRecord<{ server: string }>(`${path}.json`, ['server'])?.server
    if (running && (await acceptingAddress(Number(new URL(running).port)))) return running
    // An earlier server of this name may have crashed, or lost the process that was starting it.
    await host.end([name])
    waiting()
    const server = await start(name)
    writeRecord(`${path}.json`, { server })
    return server
  })
}
