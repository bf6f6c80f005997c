import { closeSync, openSync, readSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import type { TemporaryStack } from '../../stack/temporary.ts'
import { engineOf } from '../../stores/choose.ts'
import { watchSqlite } from './sqlite.ts'
import type { Watch } from './watch.ts'

/** Files in a runtime directory that aren't the app's data: harness's own, and those that every start rewrites. */
const NOT_DATA = ['owner.json', 'harness-*', 'credentials/**', '**/*.{log,pid,lock,seeded}']

/** Watches a stopped backend's databases, or its plain files if it has none. */
export async function watchData({ view: { runtimeDir }, plan }: TemporaryStack): Promise<Watch> {
  const {
    project: { database },
    storeAddress,
  } = plan
  const { lastWrites } = database ? await engineOf(database).load() : {}
  const ignore = [...NOT_DATA, ...(database ? [`${database.engine}/**`] : [])]
  const files = globSync('**', { cwd: runtimeDir, dot: true, ignore, followSymbolicLinks: false })
  const databases = await Promise.all([
    ...files.filter((file) => isSqlite(join(runtimeDir, file))).map((file) => watchSqlite(join(runtimeDir, file))),
    ...(lastWrites && storeAddress ? [watchWrites(() => lastWrites(storeAddress.url))] : []),
  ])
  const watches = databases.length > 0 ? databases : [watchFiles(runtimeDir, files)]
  return {
    parts: watches.flatMap(({ parts }) => parts),
    rewritten: async () => (await Promise.all(watches.map(async (watch) => watch.rewritten()))).flat(),
  }
}

async function watchWrites(lastWrites: () => Promise<Map<string, string>>): Promise<Watch> {
  const before = await lastWrites()
  const parts = [...before.keys()]
  return {
    parts,
    rewritten: () => lastWrites().then((after) => parts.filter((name) => after.get(name) !== before.get(name))),
  }
}

function watchFiles(dir: string, parts: string[]): Watch {
  const stamp = (file: string): unknown => statSync(join(dir, file), { throwIfNoEntry: false })?.ctimeMs
  const before = parts.map(stamp)
  return { parts, rewritten: () => parts.filter((file, index) => stamp(file) !== before[index]) }
}

function isSqlite(path: string): boolean {
  const header = Buffer.alloc(16)
  const file = openSync(path, 'r')
  readSync(file, header)
  closeSync(file)
  return header.toString() === 'SQLite format 3\0'
}
