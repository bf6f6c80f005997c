import { engineOf, ENGINES } from '../stores/choose.ts'
import { DATABASE, DEFAULT_STEP_TIMEOUT, type Database } from './project.ts'
import type { Config, DatabaseConfig } from './schema.ts'
import type { Reject } from './validate.ts'

/** Far above any real stack's number, and within a Redis server's sixteen. */
const MAX_DATABASES = 16

/** The keys that are about a private server, and so mean nothing beside a `url`. */
const OF_OWN_SERVER = ['settings', 'bin'] as const

export function databasesOf(
  { database, databases }: Pick<Config, 'database' | 'databases'>,
  reject: Reject,
): Database[] {
  const further = Object.entries(databases ?? {})
  if (further.length > MAX_DATABASES) reject('databases', `has more than ${MAX_DATABASES}`, 'Split them into modes')
  if (databases?.[DATABASE]) reject(`databases.${DATABASE}`, 'has the name of a key', 'Move it to the top level')
  const all = [
    ...(database ? [databaseOf(DATABASE, DATABASE, database, reject)] : []),
    ...further.map(([id, config]) => databaseOf(id, `databases.${id}`, config, reject)),
  ]
  const hasOwnServer = (one: Database): boolean => engineOf(one).hasOwnServer(one)
  const onServerOf = (one: Database): Database[] =>
    all.filter((other) => other.engine === one.engine && hasOwnServer(other))
  return all.map((one) => (hasOwnServer(one) ? withServerOf(one, onServerOf(one), reject) : one))
}

function databaseOf(id: string, key: string, config: DatabaseConfig, reject: Reject): Database {
  for (const given of Object.keys(config)) {
    const takers = Object.entries(ENGINES).flatMap(([name, { keys }]) => (keys.includes(given) ? name : []))
    if (takers.length > 0 && !takers.includes(config.engine))
      reject(`${key}.${given}`, `is only for ${takers.join(' and ')}`, 'Remove it')
  }
  if (config.needs?.length && !config.url) reject(`${key}.needs`, `goes with ${key}.url`, "Add the server's url")
  for (const given of config.url ? OF_OWN_SERVER : []) {
    if (config[given]) reject(`${key}.${given}`, `is for a private server, and ${key}.url names another`, 'Remove it')
  }
  const fixed = Object.keys(config.settings ?? {}).find((name) => engineOf(config).fixedSettings?.test(name))
  if (fixed) reject(`${key}.settings.${fixed}`, "is harness's own to set", 'Remove it')
  if (config.locale && config.isolation === 'schema')
    reject(`${key}.locale`, "can't be set for a schema", 'Remove it, or use isolation: database')
  const { migrate = [], inputs = [], needs = [], isolation = 'database', timeout = DEFAULT_STEP_TIMEOUT } = config
  const settings = Object.fromEntries(Object.entries(config.settings ?? {}).map(([name, value]) => [name, `${value}`]))
  return { ...config, id, key, migrate: [migrate].flat(), inputs: [inputs].flat(), needs, isolation, settings, timeout }
}

/** Databases of one engine share a private server, so what any of them says about it holds for all. */
function withServerOf(database: Database, sharers: Database[], reject: Reject): Database {
  const { key, name, isolation } = database
  const whole = { ...database }
  for (const other of sharers.filter((one) => one !== database)) {
    const clash = (given: string, problem: string): never =>
      reject(`${key}.${given}`, `${problem} ${other.key}, which shares its server`, 'Change one of them')
    if (isolation === 'schema') clash('isolation', "can't be schema beside")
    if (name !== undefined && name === other.name) clash('name', 'is also that of')
    for (const given of ['version', 'bin'] as const) {
      if ((database[given] ?? other[given]) !== (other[given] ?? database[given])) clash(given, 'differs from that of')
    }
    for (const [setting, value] of Object.entries(database.settings)) {
      if ((other.settings[setting] ?? value) !== value) clash(`settings.${setting}`, 'differs from that of')
    }
    whole.version ??= other.version
    whole.bin ??= other.bin
    whole.settings = { ...other.settings, ...whole.settings }
  }
  return whole
}
