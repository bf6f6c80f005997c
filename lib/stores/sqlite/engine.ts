import type { DatabaseEngine } from '../store.ts'

export const sqlite: DatabaseEngine = {
  keys: [],
  variables: ['DATABASE_URL', 'DATABASE_PATH'],
  nowhere: 'file:/dev/null/no-database-here',
  files: { sql: true, fixture: { ending: /\.(sqlite3?|db3?)$/i, suffixes: ['-wal'] } },
  hasOwnServer: () => false,
  placeOf: () => 'a SQLite file',
  load: async () => (await import('./store.ts')).store,

  signs: {
    names: ['sqlite', 'sqlite3', 'turso'],
    railsUrl: 'sqlite3:${DATABASE_PATH}',
    nodeUrls: { 'better-sqlite3': '${DATABASE_PATH}' },
    pythonUrls: { aiosqlite: 'sqlite+aiosqlite:///${DATABASE_PATH}' },
    builtInPythonUrl: 'sqlite:///${DATABASE_PATH}',
  },
}
