import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import type { Progress } from '../errors/progress.ts'
import { newNonce } from '../home/nonce.ts'
import { entriesOf, isHomeWritable, privateDir } from '../home/paths.ts'
import { UNREADABLE, writeRecord } from '../home/records.ts'
import { until } from '../process/until.ts'
import { livenessOf, readHolder, thisProcess, type Holder } from './holder.ts'
import { openLifeline } from './lifeline.ts'

export interface User extends Holder {
  /** Such as `harness exec`. */
  purpose: string
}

/** Runs `work` as a user of a stack that it doesn't own, which `sweep --all` then leaves running. */
export async function useStack<T>(dir: string, purpose: string, work: (self: Holder) => Promise<T>): Promise<T> {
  if (!isHomeWritable()) return work(thisProcess())
  for (const [file, user] of recordedUsers(dir)) if (livenessOf(user) === 'dead') forget(file, user)
  const name = join(privateDir(dir, 'users'), newNonce())
  const lifeline = openLifeline(`${name}.lifeline`)
  try {
    const self: User = { ...thisProcess(), purpose, lifeline: lifeline.path }
    writeRecord(`${name}.json`, self)
    return await work(self)
  } finally {
    rmSync(`${name}.json`, { force: true })
    lifeline.remove()
  }
}

export function liveUser(dir: string): User | undefined {
  return recordedUsers(dir).find(([, user]) => livenessOf(user) !== 'dead')?.[1]
}

/** Resolves when every other process has stopped using the stack. */
export async function othersDone(dir: string, progress: Progress): Promise<void> {
  const { pid, pidNamespace } = thisProcess()
  await until(() => {
    const other = recordedUsers(dir).find(
      ([, user]) => (user.pid !== pid || user.pidNamespace !== pidNamespace) && livenessOf(user) === 'alive',
    )
    if (other) progress.waiting(`another ${other[1].purpose}, which uses this command's stack`)
    return !other
  })
}

function forget(file: string, { lifeline }: User): void {
  for (const path of [file, lifeline ?? []].flat()) rmSync(path, { force: true })
}

export function recordedUsers(dir: string): [file: string, user: User][] {
  return entriesOf(join(dir, 'users')).flatMap((file) => {
    const user = file.endsWith('.json') && unless(UNREADABLE, () => readHolder<User>(file))
    return user ? [[file, user]] : []
  })
}
