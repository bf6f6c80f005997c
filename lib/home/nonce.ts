import { closeSync, openSync, readSync } from 'node:fs'

const DIGITS = 16

let unused = ''

/**
 * Sixteen random hex digits. They come from the kernel, since tests mock `Math.random` and the clock, and loading
 * node:crypto would slow every supervisor's start.
 */
export function newNonce(): string {
  unused ||= randomDigits()
  const nonce = unused.slice(0, DIGITS)
  unused = unused.slice(DIGITS)
  return nonce
}

function randomDigits(): string {
  const source = openSync('/dev/urandom', 'r')
  try {
    const bytes = Buffer.alloc(256)
    readSync(source, bytes)
    return bytes.toString('hex')
  } finally {
    closeSync(source)
  }
}
