import { closeSync, openSync, readSync } from 'node:fs'

/**
 * Sixteen random hex digits. They come from the kernel, since tests mock `Math.random` and the clock, and loading
 * node:crypto would slow every supervisor's start.
 */
export function newNonce(): string {
  const source = openSync('/dev/urandom', 'r')
  try {
    const bytes = Buffer.alloc(8)
    readSync(source, bytes)
    return bytes.toString('hex')
  } finally {
    closeSync(source)
  }
}
