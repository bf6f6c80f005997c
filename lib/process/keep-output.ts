import { fstatSync, writeFileSync } from 'node:fs'
import { Writable } from 'node:stream'

const STREAMS = [
  [1, 'stdout'],
  [2, 'stderr'],
] as const

/**
 * A Node parent gives its child sockets for output. Where the child may not ask a socket's kind, as in Codex's sandbox,
 * Node discards all that the child prints, though writing to the descriptor is allowed. This does that instead.
 */
export function keepOutput(): void {
  for (const [descriptor, name] of STREAMS) {
    // After a plain stat of a socket, Node's `require` stops following symlinks. A bigint one is safe.
    if (!fstatSync(descriptor, { bigint: true }).isSocket()) continue
    const stream: Writable = process[name]
    if (Object.getPrototypeOf(stream) !== Writable.prototype) continue
    stream._write = (chunk: Buffer, _, done): void => {
      try {
        writeFileSync(descriptor, chunk)
      } catch (error) {
        return done(error as Error)
      }
      done()
    }
  }
}
