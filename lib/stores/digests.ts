import { createHash } from 'node:crypto'
import { readFileSync, statSync } from 'node:fs'

/** A file changed this recently could change again within one tick of the file system's clock. */
const SETTLED_MS = 50

const digests = new Map<string, { stamp: string; digest: string }>()

export function keyOf(parts: unknown[]): string {
  return sha(JSON.stringify(parts))
}

/** A test suite asks for one seed again and again, so a file is read again only once it has changed. */
export function digestOf(file: string): string | undefined {
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats?.size) return undefined
  const stamp = [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join()
  const earlier = digests.get(file)
  if (earlier?.stamp === stamp) return earlier.digest
  const settled = Date.now() - stats.ctimeMs > SETTLED_MS
  const digest = sha(readFileSync(file))
  if (settled) digests.set(file, { stamp, digest })
  return digest
}

function sha(content: string | Buffer): string {
  return createHash('sha256').update(content).digest('hex').slice(0, 24)
}
