import { closeSync, existsSync, lstatSync, mkdirSync, openSync, unlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { codeOf } from '../errors/error.ts'
import { REFUSED, unless } from '../errors/expected.ts'
import { newNonce } from './nonce.ts'

// An agent's sandbox mounts HARNESS_HOME read-only. Test runs then keep their state in a substitute: a private folder
// in a temporary directory. Whatever runs in the sandbox can write there, so nothing outside trusts its records.

interface WritableHome {
  dir: string
  /** Why `HARNESS_HOME` itself can't be written. */
  refusal?: Error
}

const known = new Map<string, WritableHome>()

export function writableHome(home: string): WritableHome {
  const found = known.get(home) ?? findWritable(home)
  known.set(home, found)
  return found
}

/** The substitutes that exist for a home, whichever sandbox made them. */
export function substitutesOf(home: string): string[] {
  return candidatesFor(home).filter(isPrivateFolder)
}

function findWritable(home: string): WritableHome {
  const refusal = refusalToWrite(home)
  if (!refusal) return { dir: home }
  const substitute = candidatesFor(home).find((dir) => {
    unless([...REFUSED, 'EEXIST', 'ENOENT'], () => mkdirSync(dir, 0o700))
    return isPrivateFolder(dir) && !refusalToWrite(dir)
  })
  return { dir: substitute ?? home, refusal }
}

/** sandbox-runtime allows /tmp/claude, and failing that has only a /dev/shm that ends with the command. */
function candidatesFor(home: string): string[] {
  const hash = Buffer.from(home).reduce((sum, byte) => (sum * 31 + byte) % 2 ** 40, 0)
  const name = `harness-${process.getuid?.()}-${hash.toString(36)}`
  return [...new Set([tmpdir(), '/tmp', '/tmp/claude', '/dev/shm'])].map((dir) => join(dir, name))
}

/** Anyone can make a name in /tmp, so one that is a link or another user's is not used. */
function isPrivateFolder(dir: string): boolean {
  const stats = unless([...REFUSED, 'ENOTDIR'], () => lstatSync(dir, { throwIfNoEntry: false }))
  return stats !== undefined && stats.isDirectory() && stats.uid === process.getuid?.() && (stats.mode & 0o077) === 0
}

/** Only a real attempt tells: `access` knows nothing of Landlock. Any other failure is met again where it matters. */
function refusalToWrite(dir: string): Error | undefined {
  if (!existsSync(dir)) return refusalToWrite(dirname(dir))
  try {
    const trial = join(dir, `.harness-${newNonce()}`)
    closeSync(openSync(trial, 'wx'))
    unlinkSync(trial)
    return undefined
  } catch (error) {
    return REFUSED.includes(codeOf(error) ?? '') ? (error as Error) : undefined
  }
}
