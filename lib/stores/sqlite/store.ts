import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { removeTree } from '../../home/paths.ts'
import { copyFile, copyTree } from '../copy-tree.ts'
import { withSnapshot, type Builder } from '../snapshots/snapshot.ts'
import { runRecipe } from '../steps/run.ts'
import type { Address, Copy, CopyRequest, DatabaseStore, Keeper } from '../store.ts'
import { SqliteReset } from './reset.ts'

// Copying a snapshot needs no driver, so the modules that load it are imported where they are used.

interface SqliteAddress extends Address {
  file: string
}

/** The ending of the copy that a reset restores. */
const SEED = '.seed'

export const store: DatabaseStore<SqliteAddress> = {
  // harness's SQLite doesn't share the locks of the app's.
  migratesAlone: true,
  variablesOf: ({ url, file }) => ({ DATABASE_URL: url, DATABASE_PATH: file }),
  prepare: (request) => withSnapshot(request, builder, () => {}).then(() => true),
  copy,
  keeperOf: async () => keeper,
  resetterOf: async (_request, { file }) => new SqliteReset(file, () => readFileSync(file + SEED)),
  runStep: async (request, step, target) => (await import('./steps.ts')).runStep(request, step, target),
  hasCommitted: async ({ file }, transaction) => (await import('./file.ts')).inodeOf(file) === transaction,
  schemaOf: async ({ file }) => (await import('./contents.ts')).schemaOf(file),
  dump: async ({ file }, ...args) => (await import('./contents.ts')).dump(file, ...args),
  watch: async (files) => (await import('./watch.ts')).watchFiles(files),

  async *order(request, recipe, { file }) {
    yield* (await import('./steps.ts')).inOrder(request, recipe, file)
  },

  async withClient({ file }, work) {
    const client = (await import('./file.ts')).openForUser(file)
    try {
      return await work(client)
    } finally {
      if (client.isOpen) client.close()
    }
  },
}

/** The file keeps the name that it was made with, until the next reset. */
const keeper: Keeper<SqliteAddress, { name?: string }> = {
  create: (request) => copy(request).then(() => ({ details: { name: request.database.name }, stage: 'whole' })),
  exists: async ({ runtimeDir }, { name }) => existsSync(addressIn(runtimeDir, name).file),
  locate: async ({ runtimeDir }, { name }) => ({ address: addressIn(runtimeDir, name) }),
}

const builder: Builder<object> = {
  // The file format has not changed since 3.0.
  version: ['sqlite', 3],
  async build({ dir, seed }) {
    await seed(addressIn(dir))
    await settle(addressIn(dir))
    return {}
  },
}

async function copy(request: CopyRequest): Promise<Copy<SqliteAddress>> {
  const address = addressIn(request.runtimeDir, request.database.name)
  for (const suffix of ['', '-wal', '-shm', '-journal']) removeTree(address.file + suffix)
  const copied = await withSnapshot(request, builder, ({ dir, dataDir, expires }) => {
    copyFile(addressIn(dir).file, address.file)
    copyTree(dataDir, request.dataDir)
    return { address, expires }
  })
  if (!copied) await runRecipe(request, { address }).then(() => settle(address))
  if (request.resettable) copyFile(address.file, address.file + SEED)
  return copied ?? { address }
}

/** Leaves one file with all the rows. An empty one is given a header, which a reset needs. */
async function settle({ file }: SqliteAddress): Promise<void> {
  const { copyDatabase } = await import('./file.ts')
  const isEmpty = !statSync(file, { throwIfNoEntry: false })?.size
  copyDatabase(file, file, (database) => isEmpty && database.exec('PRAGMA user_version = 0'))
}

function addressIn(dir: string, name: string = 'database'): SqliteAddress {
  const file = join(dir, `${encodeURIComponent(name)}.sqlite`)
  return { url: `file:${file}`, file }
}
