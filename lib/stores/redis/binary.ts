import { existsSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import type { Database } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { versionTextOf } from '../program-version.ts'

export interface Binary {
  file: string
  /** Such as `Valkey 9.1.0`. */
  title: string
}

/** The first that keeps its log of writes in a folder, and functions in its snapshots. */
export const OLDEST_MAJOR = 7

const PROGRAMS = ['redis-server', 'valkey-server']

/** The server in the config's `bin`, or else the first on PATH. */
export function requireBinary(root: string, { key, bin }: Database): Binary {
  const folders = bin ? [bin] : (process.env.PATH ?? '').split(delimiter).filter(Boolean)
  const tooOld = new Set<string>()
  for (const file of folders.flatMap((folder) => PROGRAMS.map((program) => resolve(root, folder, program)))) {
    const title = titleOf(file)
    if (title && Number(/\d+/.exec(title)) >= OLDEST_MAJOR) return { file, title }
    if (title) tooOld.add(title)
  }
  const found = tooOld.size > 0 ? ` (found ${[...tooOld].join(', ')})` : ''
  const install = process.platform === 'darwin' ? 'brew install redis' : 'sudo apt install redis-server'
  throw new HarnessError({
    code: 'no-redis',
    message: `Redis ${OLDEST_MAJOR} or later is not installed${bin ? ` in ${resolve(root, bin)}` : ''}${found}`,
    hint: `${bin ? 'Correct' : 'Name the folder of redis-server or valkey-server in'} ${key}.bin, or to install it, ${bin ? 'remove that and ' : ''}run ${install}`,
  })
}

function titleOf(file: string): string | undefined {
  if (!existsSync(file)) return undefined
  const [, name = 'Valkey', version] = /^(?:(\w+) )?server v=(\d\S*)/i.exec(versionTextOf(file, /redis|valkey/)) ?? []
  return version && `${name} ${version}`
}
