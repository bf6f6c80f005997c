import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { DATABASE, type Database } from '../../config/project.ts'
import { removeTree } from '../../home/paths.ts'
import { copyFile } from '../copy-tree.ts'
import type { Builder, Snapshot } from '../snapshots/snapshot.ts'
import type { Address, CopyRequest, DatabaseStore, Keeper } from '../store.ts'
import { SqliteReset } from './reset.ts'

// Copying a snapshot needs no driver, so the modules that load it are imported where they are used.

interface SqliteAddress extends Address {
  file: string
  /** Whether it has just been copied from a snapshot. */
  isCopy?: boolean
}

/** The ending of the copy that a reset restores. */
const SEED = '.seed'

export const store: DatabaseStore<SqliteAddress> = {
  // harness's SQLite doesn't share the locks of the app's.
  migratesAlone: true,
  variablesOf: ({ url, file }) => ({ DATABASE_URL: url, DATABASE_PATH: file }),
  builderOf: async ({ database }) => builderFor(database),
  copy,
  makeEmpty,
  keeperOf: async () => keeper,
  resetterOf: async (_request, { file }) => new SqliteReset(file, () => readFileSync(file + SEED)),
  runStep: async (request, step, target) => (await import('./steps.ts')).runStep(request, step, target),
  hasCommitted: async ({ file }, transaction) => (await import('./file.ts')).inodeOf(file) === transaction,
  schemaOf: async ({ file }) => (await import('./contents.ts')).schemaOf(file),
  dump: async ({ file }, ...args) => (await import('./contents.ts')).dump(file, ...args),
  watch: async (files) => (await import('./watch.ts')).watchFiles(files),

  migrationsAfterFixture: async ({ project }, migrations, { file }) =>
    (await import('./steps.ts')).migrationsAfterFixture(project.worktree.root, file, migrations),

  async complete({ resettable }, { url, file, isCopy }) {
    if (!isCopy) await settle(file)
    if (resettable) copyFile(file, file + SEED)
    return { url, file }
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
  async create(request, snapshot) {
    await (snapshot ? copy(request, snapshot) : makeEmpty(request))
    return { details: { name: request.database.name }, stage: snapshot ? 'seeded' : 'empty' }
  },
  exists: async ({ runtimeDir, database: { id } }, { name }) => existsSync(addressIn(runtimeDir, { id, name }).file),
  locate: async ({ runtimeDir, database: { id } }, { name }) => ({ address: addressIn(runtimeDir, { id, name }) }),
}

function builderFor({ id }: Database): Builder<object> {
  return {
    // The file format has not changed since 3.0.
    version: ['sqlite', 3],
    async build({ dir, seed }) {
      await seed(addressIn(dir, { id }))
      await settle(addressIn(dir, { id }).file)
      return {}
    },
  }
}

async function copy(request: CopyRequest, { dir }: Snapshot<object>): Promise<SqliteAddress> {
  const address = await makeEmpty(request)
  copyFile(addressIn(dir, { id: request.database.id }).file, address.file)
  return { ...address, isCopy: true }
}

async function makeEmpty({ runtimeDir, database }: CopyRequest): Promise<SqliteAddress> {
  const address = addressIn(runtimeDir, database)
  for (const suffix of ['', '-wal', '-shm', '-journal']) removeTree(address.file + suffix)
  return address
}

/** Leaves one file with all the rows. An empty one is given a header, which a reset needs. */
async function settle(file: string): Promise<void> {
  const { copyDatabase } = await import('./file.ts')
  const isEmpty = !statSync(file, { throwIfNoEntry: false })?.size
  copyDatabase(file, file, (database) => isEmpty && database.exec('PRAGMA user_version = 0'))
}

/** A further database's file has its id in its name, so that it never takes the place of another's. */
function addressIn(dir: string, { id, name }: Pick<Database, 'id' | 'name'>): SqliteAddress {
  const parts = id === DATABASE ? [name ?? id] : [`${DATABASE}-${id}`, ...(name ? [name] : [])]
  const file = join(dir, `${encodeURIComponent(parts.join('.'))}.sqlite`)
  return { url: `file:${file}`, file }
}
