import { DATABASE } from '../../config/project.ts'
import { factsOf } from '../../errors/error.ts'
import type { Progress } from '../../errors/progress.ts'
import { runtimeDirs } from '../../ownership/folders.ts'
import { storesFor } from '../../stores/choose.ts'
import { readFiles, Search } from '../../stores/snapshots/own-values.ts'
import { rememberedStack } from '../../supervisor/record.ts'
import type { Started } from '../bring-up.ts'
import type { Source } from './source.ts'

/** How many of each table's rows are searched, so that a large copy isn't read whole. */
const ROWS = 10_000

/** Says where a copy of another worktree's data still leads to that worktree. */
export async function mentionAddresses(source: Source, { plan, stack }: Started, progress: Progress): Promise<void> {
  const { dir, project, seed, storeAddresses = {} } = plan
  const own = Object.values(stack.record.ports.numbers)
  const ports = Object.values(rememberedStack(source.dir)?.ports.numbers ?? {}).filter((port) => !own.includes(port))
  const paths = [source.dir, source.root].filter(
    (path) => !dir.startsWith(path) && !project.worktree.root.startsWith(path),
  )
  const texts = Object.fromEntries(paths.map((path) => [path, 'path']))
  const look = async (place: string, read: (search: Search) => Promise<void> | undefined): Promise<void> => {
    const search = new Search({ texts, ports })
    try {
      await read(search)
    } catch (error) {
      return progress.notice(
        `The copy's ${place} could not be searched for the other's addresses: ${factsOf(error).message}`,
      )
    }
    // A bare number is too weak a sign.
    const found = [...search.seen].filter((text) => !/^\d+$/.test(text)).join(', ')
    if (found)
      progress.notice(`The copy's ${place} holds ${found}. An app that follows that reaches the other worktree`)
  }

  progress.waiting("the copy to be searched for the other's addresses")
  for (const { database, engine } of storesFor(project, seed)) {
    const [store, address] = [await engine.load(), storeAddresses[database.id]]
    const place = database.id === DATABASE ? DATABASE : `database ${database.id}`
    if (address) await look(place, (search) => store.dump?.(address, (text) => search.read(text), ROWS))
  }
  await look('HARNESS_DATA_DIR', (search) => readFiles(runtimeDirs(dir, project.mode).dataDir, search))
}
