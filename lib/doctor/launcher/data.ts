import { statSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import type { TemporaryStack } from '../../stack/temporary.ts'
import { ENGINES } from '../../stores/choose.ts'
import type { Watch } from '../../stores/store.ts'

/** Files in a runtime directory that aren't the app's data: harness's own, and those that every start rewrites. */
const NOT_DATA = ['owner.json', 'harness-*', 'credentials/**', '**/*.{log,pid,lock,seeded}']

/** Watches a stopped backend's databases, or its plain files if it has none. */
export async function watchData({ view: { runtimeDir }, plan }: TemporaryStack): Promise<Watch> {
  const { project, storeAddresses } = plan
  const ignore = [...NOT_DATA, ...project.databases.map(({ engine }) => `${engine}/**`)]
  const files = globSync('**', { cwd: runtimeDir, dot: true, ignore, followSymbolicLinks: false })
  const paths = files.map((file) => join(runtimeDir, file))
  const databases: Watch[] = []
  // A backend that seeds itself may have made files of an engine that the config doesn't name.
  for (const [name, engine] of Object.entries(ENGINES)) {
    const database = project.databases.find((one) => one.engine === name)
    databases.push(...(await (await engine.load()).watch(paths, database && storeAddresses?.[database.id])))
  }
  const watches = databases.length > 0 ? databases : [watchFiles(runtimeDir, files)]
  return {
    parts: watches.flatMap(({ parts }) => parts),
    rewritten: async () => (await Promise.all(watches.map(async (watch) => watch.rewritten()))).flat(),
  }
}

function watchFiles(dir: string, parts: string[]): Watch {
  const stamp = (file: string): unknown => statSync(join(dir, file), { throwIfNoEntry: false })?.ctimeMs
  const before = parts.map(stamp)
  return { parts, rewritten: () => parts.filter((file, index) => stamp(file) !== before[index]) }
}
