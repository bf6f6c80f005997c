import type { DatabaseEngine } from '../store.ts'

/** Redis or Valkey: the server at `url`, which with `needs` is a service, or else a private one. */
export const redis: DatabaseEngine = {
  keys: ['url', 'needs', 'settings', 'bin'],
  // They decide where the server and its data are, who gets in, and how harness follows it.
  fixedSettings:
    /^(port|tls-port|bind|unixsocket|requirepass|user|aclfile|include|dir|dbfilename|append(only|dirname|filename)|daemonize|supervised|pidfile|log(file|level)|set-proc-title|replicaof|slaveof|cluster-enabled)$/i,
  variables: ['DATABASE_URL'],
  nowhere: 'redis://no-database-here.invalid',
  files: { sql: false },
  hasOwnServer: ({ url }) => !url,
  placeOf: ({ url }) => (url ? 'a numbered database on the Redis server at its url' : 'a private Redis server'),
  load: async () => (await import('./store.ts')).store,

  signs: {
    names: ['redis', 'rediss'],
    isSecondary: true,
    image: { name: /^(redis|redis-stack|valkey)$/, port: 6379, url: (host) => `redis://${host}` },
  },
}
