import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { entriesOf, privateDir } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { HOLDER_KEYS, livenessOf, newNonce, thisProcess, type Holder } from './owner.ts'

export interface User extends Holder {
  /** Such as `harness exec`. */
  purpose: string
}

/** Runs `work` as a user of a stack that it doesn't own, which `sweep --all` then leaves running. */
export async function useStack<T>(dir: string, purpose: string, work: () => Promise<T>): Promise<T> {
  for (const [file, user] of recordedUsers(dir)) if (livenessOf(user) === 'dead') rmSync(file, { force: true })
  const file = join(privateDir(dir, 'users'), `${newNonce()}.json`)
  writeRecord(file, { ...thisProcess(), purpose } satisfies User)
  try {
    return await work()
  } finally {
    rmSync(file, { force: true })
  }
}

export function liveUser(dir: string): User | undefined {
  return recordedUsers(dir).find(([, user]) => livenessOf(user) !== 'dead')?.[1]
}

function recordedUsers(dir: string): [file: string, user: User][] {
  return entriesOf(join(dir, 'users')).flatMap((file) => {
    const user = unless(UNREADABLE, () => readRecord<User>(file, HOLDER_KEYS))
    return user ? [[file, user]] : []
  })
}
