import type { Engine } from '../store.ts'

export const sqlite: Engine = {
  keys: [],
  variables: ['DATABASE_URL', 'DATABASE_PATH'],
  nowhere: 'file:/dev/null/no-database-here',
  files: { sql: true, fixture: { ending: /\.(sqlite3?|db3?)$/i, suffixes: ['-wal'] } },
  hasOwnServer: () => false,
  placeOf: () => 'a SQLite file',
  load: async () => (await import('./store.ts')).store,
}
