import type { Engine } from '../store.ts'

/** The server is the one at `database.url`, which with `database.needs` is a service, or else a private cluster. */
export const postgres: Engine = {
  keys: ['url', 'needs', 'version', 'isolation'],
  variables: 'DATABASE_URL DATABASE_SCHEMA PGHOST PGHOSTADDR PGPORT PGUSER PGPASSWORD PGDATABASE PGSERVICE'.split(' '),
  nowhere: 'postgres://no-database-here.invalid/none',
  files: { sql: true },
  hasOwnServer: ({ url }) => !url,
  load: async () => (await import('./store.ts')).store,

  placeOf({ url, isolation }) {
    if (url) return `a ${isolation} on the server at database.url`
    return isolation === 'schema' ? 'a schema of a private Postgres cluster' : 'a private Postgres cluster'
  },
}
