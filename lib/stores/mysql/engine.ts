import type { DatabaseEngine } from '../store.ts'

const ADDRESS = '${MYSQL_USER}:${MYSQL_PASSWORD}@${MYSQL_HOST}:${MYSQL_PORT}/${MYSQL_DATABASE}'
const PARTS = 'HOST UNIX_PORT TCP_PORT PORT USER PWD PASSWORD DATABASE'.split(' ')

/** MySQL or MariaDB: the server at `database.url`, which with `database.needs` is a service, or else a private one. */
export const mysql: DatabaseEngine = {
  keys: ['url', 'needs', 'version', 'settings', 'locale', 'bin'],
  fixedSettings:
    /^(loose.)?((extra.|admin.|mysqlx.)?(port|(bind.)?address|socket)|mysqlx|user|(base|data|tmp)dir|(pid|init).file|log.error|daemonize|skip.(grant.tables|networking)|.*defaults.*)$/i,
  variables: ['DATABASE_URL', ...PARTS.map((part) => `MYSQL_${part}`)],
  nowhere: 'mysql://no-database-here.invalid/none',
  files: { sql: true },
  hasOwnServer: ({ url }) => !url,
  placeOf: ({ url }) => (url ? 'a database on the MySQL server at database.url' : 'a private MySQL server'),
  load: async () => (await import('./store.ts')).store,

  signs: {
    names: ['mysql', 'mysql2', 'mariadb', 'trilogy'],
    parts: {
      host: 'MYSQL_HOST',
      port: 'MYSQL_PORT',
      user: 'MYSQL_USER',
      password: 'MYSQL_PASSWORD',
      database: 'MYSQL_DATABASE',
    },
    image: {
      name: /^(mysql|mysql-server|mariadb|percona|percona-server)$/,
      port: 3306,
      // The image's other user can't create databases.
      url(host, setting) {
        const password = setting('MARIADB_ROOT_PASSWORD') || setting('MYSQL_ROOT_PASSWORD')
        return `mysql://root${password ? `:${password}` : ''}@${host}`
      },
    },
    railsUrl: `mysql2://${ADDRESS}`,
    railsNote: (adapter) => [
      `Only Rails 7.2 and later with mysql2 read a mysql:// URL: otherwise give each further database in database.yml url: <%= ENV["NAME_URL"]&.sub("mysql", "${adapter}") %>`,
    ],
    // SQLAlchemy takes `mysql://` to mean mysqlclient.
    pythonUrls: {
      asyncmy: `mysql+asyncmy://${ADDRESS}`,
      aiomysql: `mysql+aiomysql://${ADDRESS}`,
      mysqlclient: `mysql+mysqldb://${ADDRESS}`,
      pymysql: `mysql+pymysql://${ADDRESS}`,
      'mysql-connector-python': `mysql+mysqlconnector://${ADDRESS}`,
    },
  },
}
