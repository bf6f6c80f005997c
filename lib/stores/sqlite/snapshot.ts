import { statSync } from 'node:fs'
import { join } from 'node:path'
import { removeTree } from '../../home/paths.ts'
import type { SqliteAddress } from '../postgres/address.ts'
import { copyFile, copyTree } from '../copy-tree.ts'
import { withSnapshot, type Builder, type Order } from '../snapshots/snapshot.ts'

const FILE = 'database.sqlite'

export function sqliteAddress(runtimeDir: string, name?: string): SqliteAddress {
  return { engine: 'sqlite', file: join(runtimeDir, name ? `${encodeURIComponent(name)}.sqlite` : FILE) }
}

/** Gives `address` and `dataDir` a copy of the seed. */
export function copySqliteSeed(order: Order, { file }: SqliteAddress, dataDir: string): Promise<void> {
  return withSnapshot(order, sqliteBuilder(order), (snapshot) => {
    for (const suffix of ['-wal', '-shm', '-journal']) removeTree(file + suffix)
    copyFile(join(snapshot.dir, FILE), file)
    copyTree(snapshot.dataDir, dataDir)
  })
}

export function sqliteBuilder({ job, recipe }: Order): Builder<object> {
  return {
    // The file format has not changed since 3.0.
    engine: ['sqlite', 3],
    async build(dir) {
      const address = sqliteAddress(dir)
      const { runRecipe } = await import('./steps.ts')
      await runRecipe(job, recipe, { address, dir })
      const { copyDatabase } = await import('./file.ts')
      // An empty file has no header, which a reset needs.
      const isEmpty = !statSync(address.file, { throwIfNoEntry: false })?.size
      copyDatabase(address.file, address.file, (database) => isEmpty && database.exec('PRAGMA user_version = 0'))
      return {}
    },
  }
}
