import { basename } from 'node:path'
import { urlVariableOf, variablePrefix } from '../config/names.ts'
import type { Project, Service } from '../config/project.ts'

/** A database or queue. `words` are its URL schemes and its programs. */
export interface KnownServer {
  name: string
  port: number
  words: string[]
}

const SERVERS: KnownServer[] = [
  { name: 'Postgres', port: 5432, words: ['postgres', 'postgresql'] },
  { name: 'MySQL', port: 3306, words: ['mysql', 'mysql2', 'mysqld', 'mariadb', 'mariadbd'] },
  { name: 'SQL Server', port: 1433, words: ['mssql', 'sqlserver'] },
  { name: 'CockroachDB', port: 26_257, words: ['cockroach', 'cockroachdb'] },
  { name: 'MongoDB', port: 27_017, words: ['mongo', 'mongod', 'mongodb'] },
  { name: 'Redis', port: 6379, words: ['redis', 'redis-server', 'valkey', 'valkey-server'] },
  { name: 'Memcached', port: 11_211, words: ['memcached'] },
  { name: 'Elasticsearch', port: 9200, words: ['elasticsearch', 'opensearch'] },
  { name: 'Meilisearch', port: 7700, words: ['meilisearch'] },
  { name: 'Cassandra', port: 9042, words: ['cassandra'] },
  { name: 'Neo4j', port: 7687, words: ['neo4j', 'bolt'] },
  { name: 'RabbitMQ', port: 5672, words: ['amqp', 'rabbitmq', 'rabbitmq-server'] },
  { name: 'Kafka', port: 9092, words: ['kafka'] },
  { name: 'NATS', port: 4222, words: ['nats', 'nats-server'] },
  { name: 'Temporal', port: 7233, words: ['temporal'] },
]

export function serverOn(port: number): KnownServer | undefined {
  return SERVERS.find((server) => server.port === port)
}

/** The port that a URL such as `redis://localhost` or `postgresql+asyncpg://localhost` means. */
export function usualPortOf(url: string): number | undefined {
  const scheme = /^\w+/.exec(url)?.[0] ?? ''
  return SERVERS.find(({ words }) => words.includes(scheme))?.port
}

/** The variable that leads to the stack's own server of that kind: its database, or a service with a port. */
export function variableForOwn({ databases, services }: Project, server: KnownServer): string | undefined {
  const database = databases.find(({ engine }) => server.words.includes(engine))
  if (database) return urlVariableOf(database)
  const own = services.find((service) => service.port !== 'none' && runs(service, server))
  return own && `${variablePrefix(own.name)}_URL`
}

function runs(service: Service, { port, words }: KnownServer): boolean {
  if (words.includes(service.scheme)) return true
  if (service.kind === 'compose') return service.containerPort === port || words.includes(service.compose)
  return service.kind === 'command' && words.includes(basename(/^(?:exec )?(\S*)/.exec(service.run)?.[1] ?? ''))
}
