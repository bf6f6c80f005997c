import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { HarnessError } from '../../errors/error.ts'
import { currentSandbox, remedyFor } from '../../process/sandbox.ts'
import type { Account } from '../copy-tree.ts'

/** Postgres refuses to run as root. This is `nobody`, who unlike `postgres` can't touch the machine's own cluster. */
const NOBODY: Account = { uid: 65_534, gid: 65_534 }
/** CAP_CHOWN, CAP_SETGID and CAP_SETUID. */
const CHANGING_USERS = 0b1100_0001

export const IS_ROOT: boolean = process.getuid?.() === 0

/** Whose the files of a new cluster are, if not this user's. */
export const ACCOUNT: Account | undefined = IS_ROOT && canBecome(NOBODY) ? NOBODY : undefined

let unshareWorks: boolean | undefined

export function canUnshare(): boolean {
  return (unshareWorks ??= spawnSync('unshare', ['--user', 'true'], { stdio: 'ignore' }).status === 0)
}

export function rootOnlyError(): HarnessError {
  const sandbox = currentSandbox()
  return new HarnessError({
    code: sandbox ? 'sandbox' : 'service-failed',
    message: `Postgres refuses to run as root, and no other user is allowed ${sandbox ? `in ${sandbox.name}` : 'here'}`,
    hint: sandbox ? remedyFor(sandbox) : 'Run this as an ordinary user',
  })
}

/** A sandbox's root is often the only user in its namespace, or has had its privileges taken away. */
function canBecome({ uid }: Account): boolean {
  if (process.platform !== 'linux') return true
  const capabilities = /^CapEff:\s*\w*(\w{2})$/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1] ?? ''
  const ranges = readFileSync('/proc/self/uid_map', 'utf8').trim().split('\n')
  const isMapped = ranges.some((range) => {
    const [first = 0, , count = 0] = range.trim().split(/\s+/).map(Number)
    return uid >= first && uid < first + count
  })
  return isMapped && (parseInt(capabilities, 16) & CHANGING_USERS) === CHANGING_USERS
}
