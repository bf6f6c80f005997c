import { spawnSync } from 'node:child_process'
import { existsSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { homePath, privateDir } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { stampOf } from '../worktree/digests.ts'
import { digest } from '../worktree/identity.ts'

/** Bytes. A smaller file may be a version manager's script, whose answer can change while the file doesn't. */
const SMALLEST_SERVER = 500_000

const answers = new Map<string, string>()

/**
 * What a server's program prints for `args`. Asking takes up to 25 ms, so the answer is kept until the file changes.
 * `names` are those that the file may have once links are followed.
 */
export function versionTextOf(file: string, names: RegExp, args: string[] = ['--version']): string {
  const answer = answers.get(file) ?? recalledOrAsked(file, names, args)
  answers.set(file, answer)
  return answer
}

function recalledOrAsked(file: string, names: RegExp, args: string[]): string {
  const ask = (): string => spawnSync(file, args, { encoding: 'utf8' }).stdout ?? ''
  const real = realpathSync(file)
  // A version manager may also link every name to one program of its own.
  const isServer = statSync(real).size >= SMALLEST_SERVER && names.test(basename(real))
  if (!isServer) return ask()
  const [record, stamp] = [homePath('cache', 'versions', `${digest(file, 12)}.json`), stampOf(real)]
  const kept = unless(UNREADABLE, () => readRecord<{ stamp: string; text: string }>(record))
  if (kept?.stamp === stamp) return kept.text
  const text = ask()
  // `doctor` shouldn't be the one to create the home.
  if (text && existsSync(homePath()))
    unless(UNWRITABLE, () => privateDir(dirname(record)) && writeRecord(record, { stamp, text }))
  return text
}
