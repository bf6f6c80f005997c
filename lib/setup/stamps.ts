import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'

/** Changes whenever a file's content or a folder's list of entries does. */
export function stampOf(root: string, path: string): string {
  const stats = unless(MISSING, () => statSync(resolve(root, path), { throwIfNoEntry: false }))
  return stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'missing'
}
