import { readdirSync, type Stats } from 'node:fs'
import { resolve } from 'node:path'
import { globSync, isDynamicPattern } from 'tinyglobby'
import { digestFiles, stampOf, statsOf } from '../worktree/digests.ts'
import type { DoneStep } from './record.ts'

/** What a step installs is not its input, whatever `**` matches. */
const NOT_INSTALLED = ['!**/node_modules/**', '!**/.venv/**', '!.git/**']

/** The inputs' digest, and the stamps of every path whose change could alter it. */
export function surveyInputs(root: string, inputs: string[]): Pick<DoneStep, 'digest' | 'stamps'> {
  const stats = new Map<string, Stats | undefined>()
  const watch = (path: string): Stats | undefined =>
    (stats.has(path) ? stats : stats.set(path, statsOf(resolve(root, path)))).get(path)
  const searched = inputs.filter((input) => isDynamicPattern(input) || watch(input)?.isDirectory())
  const named = inputs.filter((input) => !searched.includes(input))
  // A new match shows as a change to one of the folders that the search reads.
  const watchingReaddir = (dir: string, options: { withFileTypes: true }): unknown => {
    watch(dir)
    return readdirSync(dir, options)
  }
  const fs = { readdirSync: watchingReaddir as typeof readdirSync }
  const files = [...named, ...globSync([...searched, ...NOT_INSTALLED], { cwd: root, dot: true, fs })]
  files.forEach(watch)
  const stamps = Object.fromEntries([...stats].map(([path, found]) => [path, stampOf(resolve(root, path), found)]))
  return { stamps, digest: digestFiles(root, files, stats) }
}
