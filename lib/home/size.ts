import { lstatSync } from 'node:fs'
import { unless } from '../errors/expected.ts'
import { entriesOf } from './paths.ts'

/** The bytes that a file or folder takes on the disk. */
export function sizeOf(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false })
  const inside = stats?.isDirectory() ? (unless(['EACCES'], () => entriesOf(path)) ?? []) : []
  return inside.reduce((sum, entry) => sum + sizeOf(entry), 512 * (stats?.blocks ?? 0))
}

export function sizeText(bytes: number): string {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} KB` : `${Math.round(bytes / 2 ** 20)} MB`
}
