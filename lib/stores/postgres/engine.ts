import type { DatabaseEngine } from '../store.ts'

const ADDRESS = '${PGUSER}:${PGPASSWORD}@${PGHOST}:${PGPORT}/${PGDATABASE}'

/** The server is the one at `database.url`, which with `database.needs` is a service, or else a private cluster. */
export const postgres: DatabaseEngine = {
  keys: ['url', 'needs', 'version', 'isolation', 'settings', 'locale', 'bin'],
  fixedSettings:
    /^(port|listen_addresses|unix_socket_\w+|\w+_file|data_directory|lc_messages|logging_collector|log_(destination|min_messages))$/i,
  variables: 'DATABASE_URL DATABASE_SCHEMA PGHOST PGHOSTADDR PGPORT PGUSER PGPASSWORD PGDATABASE PGSERVICE'.split(' '),
  nowhere: 'postgres://no-database-here.invalid/none',
  files: { sql: true },
  hasOwnServer: ({ url }) => !url,
  load: async () => (await import('./store.ts')).store,

  placeOf({ url, isolation }) {
    if (url) return `a ${isolation} on the server at database.url`
    return isolation === 'schema' ? 'a schema of a private Postgres cluster' : 'a private Postgres cluster'
  },

  signs: {
    names: ['postgres', 'postgresql'],
    parts: { host: 'PGHOST', port: 'PGPORT', user: 'PGUSER', password: 'PGPASSWORD', database: 'PGDATABASE' },
    image: {
      name: /^(postgres|postgresql|postgis|pgvector|timescaledb)$/,
      port: 5432,
      url(host, setting) {
        const login = [setting('POSTGRES_USER') || 'postgres', setting('POSTGRES_PASSWORD')].filter(Boolean).join(':')
        return `postgres://${login}@${host}/postgres`
      },
    },
    // SQLAlchemy refuses `postgres://`, and wants the driver's name in the scheme.
    pythonUrls: {
      asyncpg: `postgresql+asyncpg://${ADDRESS}`,
      psycopg2: `postgresql+psycopg2://${ADDRESS}`,
      psycopg: `postgresql+psycopg://${ADDRESS}`,
    },
  },
}
