import { existsSync } from 'node:fs'
import type { SqliteAddress } from '../../../stores/postgres/address.ts'
import { copyFile } from '../../../stores/copy-tree.ts'
import { withSnapshot } from '../../../stores/snapshots/snapshot.ts'
import { SqliteReset } from '../../../stores/sqlite/reset.ts'
import { copySqliteSeed, sqliteAddress, sqliteBuilder } from '../../../stores/sqlite/snapshot.ts'
import type { Engine } from './engine.ts'

export const sqlite: Engine<SqliteAddress> = {
  // harness's SQLite doesn't share the locks of the app's.
  migratesAlone: true,

  placeOf: () => 'a SQLite file',

  prepare: (order) => withSnapshot(order, sqliteBuilder(order), () => {}),

  async open({ job, site, data, seeding }) {
    const name = data ? data.name : job.database.name
    const address = sqliteAddress(site.runtimeDir, name)
    if (!data || !existsSync(address.file)) await copySqliteSeed(seeding(), address, site.dataDir)
    return { address, name }
  },

  async copy(order, site) {
    const address = sqliteAddress(site.runtimeDir, order.job.database.name)
    await copySqliteSeed(order, address, site.dataDir)
    copyFile(address.file, seedOf(address))
    return { address }
  },

  resetter: async (_order, address) => new SqliteReset(address.file, seedOf(address)),

  runStep: async (job, step, target) => (await import('../../../stores/sqlite/steps.ts')).runStep(job, step, target),

  async withClient({ file }, work) {
    const client = (await import('../../../stores/sqlite/file.ts')).openForUser(file)
    try {
      return await work(client)
    } finally {
      if (client.isOpen) client.close()
    }
  },
}

function seedOf({ file }: SqliteAddress): string {
  return `${file}.seed`
}
