import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { findBinaries } from '../../lib/stores/postgres/binaries.ts'
import { root } from '../support/sandbox.ts'
import { bodies, column, dataSandbox, libraryBox, NOTES, notes, QUICK_SQLITE } from './support.ts'

const POSTGRES = { engine: 'postgres', migrate: 'migrations/*.sql' }
const SQLITE = { engine: 'sqlite', migrate: 'migrations/*.sql' }

/** Writes one random value, or the stack's secret, to all three databases. */
const everywhere = (value) => `${QUICK_SQLITE}
  const [{ Client }, { Database }] = ['pg', 'node-sqlite3-wasm'].map((name) => require(${JSON.stringify(root)} + '/node_modules/' + name))
  module.exports = async ({ env }) => {
    const sql = "INSERT INTO notes VALUES (9, '" + ${value} + "')"
    for (const url of [env.DATABASE_URL, env.QUEUE_URL]) {
      const client = new Client(url)
      await client.connect().then(() => client.query(sql)).finally(() => client.end())
    }
    const search = new Database(env.SEARCH_PATH)
    search.exec(sql)
    search.close()
  }`

const three = (value = 'crypto.randomUUID()') => ({
  ...notes(POSTGRES, {
    databases: { queue: { ...POSTGRES, locale: 'C.UTF-8', settings: { wal_level: 'logical' } }, search: SQLITE },
    seeds: {
      all: {
        steps: ['seeds/two.sql', { run: 'seeds/job.sql', database: 'queue' }, 'seeds/all.cjs'],
        inputs: 'seeds/*',
      },
    },
  }),
  'seeds/job.sql': "INSERT INTO notes VALUES (1, 'job')",
  'seeds/all.cjs': everywhere(value),
})

const contentsOf = (urls) => Promise.all(Object.values(urls).map(bodies))

async function expectSeeded(urls) {
  const contents = await contentsOf(urls)
  const shared = contents[0].at(-1)
  expect(contents).toEqual([['one', 'two', shared], ['job', shared], [shared]])
  return shared
}

const library = libraryBox()

test('a seed is one state across databases, which share a server, are kept and migrate each by itself', async () => {
  const main = dataSandbox().repository(three())
  const { databases } = await main.json('up')
  const shared = await expectSeeded(databases)
  const { port } = new URL(databases.database)
  expect(await main.json('env')).toMatchObject({ QUEUE_URL: databases.queue, QUEUE_PORT: port, PGDATABASE: 'shop' })
  expect(await column(databases.database, 'SHOW wal_level')).toEqual(['logical'])
  const collations = "SELECT datcollate FROM pg_database WHERE datname LIKE 'shop%' ORDER BY datname"
  expect(await column(databases.queue, collations)).toEqual(['C', 'C.UTF-8'])
  expect(await expectSeeded((await main.worktree('other').json('up')).databases)).toBe(shared)

  await column(databases.queue, 'ALTER TABLE notes ADD stray int')
  const { dataDifferences } = await main
    .write({ 'migrations/2.sql': "UPDATE notes SET body = 'new' WHERE id = 9" })
    .json('up')
  expect(dataDifferences).toEqual({ missing: [], extra: ['column notes.stray in queue'] })
  expect(await expectSeeded(databases)).toBe('new')
})

test('a test gets a copy of each, and a reset restores each', async () => {
  const project = library.project(three())
  const [one, other] = [await library.database(project), await library.database(project)]
  const shared = await expectSeeded(one.urls)
  expect(await column(one.env.QUEUE_URL, 'SHOW wal_level')).toEqual(['logical'])
  for (const url of Object.values(one.urls)) await column(url, 'DELETE FROM notes')
  expect(await expectSeeded(other.urls)).toBe(shared)
  await one.reset()
  expect(await expectSeeded(one.urls)).toBe(shared)
})

test('without a snapshot, the steps run once for each stack, on all of its databases', async () => {
  const main = dataSandbox().repository(three('env.HARNESS_SECRET'))
  expect(await expectSeeded((await main.json('up')).databases)).toBe((await main.json('env')).HARNESS_SECRET)
  const copy = await library.database(library.project(three('env.HARNESS_SECRET')))
  expect(await expectSeeded(copy.urls)).toBe(copy.env.HARNESS_SECRET)
})

test('databases come and go with the branch, and the data that is there stays', async () => {
  const main = dataSandbox().repository(notes(POSTGRES))
  const { databaseUrl, runtimeDir } = await main.json('up')
  await column(databaseUrl, "INSERT INTO notes VALUES (3, 'mine')")
  const configure = (config) => main.write({ 'harness.config.yaml': { seeds: { two: 'seeds/two.sql' }, ...config } })

  const { stderr } = await configure({ database: POSTGRES, databases: { queue: POSTGRES, search: SQLITE } }).harness(
    'up',
  )
  expect(stderr).toContain('The database queue joins data that is already here, so it has no seed')
  const { databases } = await main.json('status')
  expect(await contentsOf(databases)).toEqual([['one', 'two', 'mine'], [], []])
  await column(databases.queue, "INSERT INTO notes VALUES (1, 'job')")

  expect(await contentsOf((await configure({ databases: { queue: POSTGRES } }).json('up')).databases)).toEqual([
    ['job'],
  ])
  const takeOver = await configure({ databases: { main: { ...POSTGRES, name: 'shop' } } }).harness('up')
  expect(takeOver.stderr).toContain('already has tables in a database named shop')

  // One is gone, and a kill has come between the marking of another and the last.
  rmSync(databases.search.slice('file:'.length))
  const record = join(runtimeDir, 'harness-database-queue.json')
  writeFileSync(record, readFileSync(record, 'utf8').replace('"whole"', '"seeded"'))
  const last = await configure({ database: POSTGRES, databases: { queue: POSTGRES, search: SQLITE } }).harness('up')
  expect(last.stderr).toContain("This stack's database search is gone\n")
  expect(await contentsOf(databases)).toEqual([['one', 'two', 'mine'], ['job'], []])

  const { stderr: refusal } = await configure({ database: { ...POSTGRES, locale: 'C.UTF-8' } }).harness('up')
  expect(refusal).toContain('but the config now asks for a private Postgres cluster, in the locale C.UTF-8')
})

test('a seed never runs again over its files, when all the stores that had it leave the config', async () => {
  const seeds = { file: 'echo seed > "$HARNESS_DATA_DIR/file"' }
  const services = { idle: { run: 'exec sleep 600', port: false } }
  const main = dataSandbox().repository({ ...NOTES, 'harness.config.yaml': { seeds, services } })
  const file = join((await main.json('up')).runtimeDir, 'data/file')
  writeFileSync(file, 'mine')
  for (const config of [{ database: SQLITE }, { databases: { renamed: SQLITE } }]) {
    const { stderr } = await main.write({ 'harness.config.yaml': { seeds, ...config } }).harness('up')
    expect(stderr).toContain('joins data that is already here')
    expect(readFileSync(file, 'utf8')).toBe('mine')
  }
})

test('the records of a first start that was killed on another branch claim nothing on the new server', async () => {
  const redis = { engine: 'redis' }
  const main = dataSandbox().repository({ 'harness.config.yaml': { databases: { first: redis, early: redis } } })
  const { runtimeDir } = await main.json('up')
  for (const record of ['first', 'early'].map((id) => join(runtimeDir, `harness-database-${id}.json`)))
    writeFileSync(record, readFileSync(record, 'utf8').replace('"whole"', '"seeded"'))
  const up = (databases) => main.write({ 'harness.config.yaml': { databases } }).json('up')
  await up({ first: redis, late: redis })
  const { databases } = await up({ first: redis, early: redis, late: redis })
  const paths = ['first', 'late', 'early'].map((id) => new URL(databases[id]).pathname)
  expect(paths).toEqual(['/0', '/1', '/2'])
})

test.each([
  [{ locale: 'xx_XX.UTF-8' }, 'database.locale is xx_XX.UTF-8, which Postgres refuses'],
  [{ bin: 'migrations' }, 'Postgres is not in migrations'],
  [{ bin: findBinaries(root)?.dir, settings: { wal_levl: 'logical' } }, "Correct that one of the database's settings"],
])('%j is refused with its cause', async (given, words) => {
  const project = library.project(notes({ ...POSTGRES, ...given }))
  const { message, hint } = await library.database(project).catch((error) => error)
  expect(`${message} ${hint}`).toContain(words)
})

test.each([
  [
    { databases: { a: { ...POSTGRES, version: 15 }, b: { ...POSTGRES, version: 16 } } },
    'databases.a.version differs from that of databases.b',
  ],
  [
    { database: { ...POSTGRES, settings: { a: 1 } }, databases: { b: { ...POSTGRES, settings: { a: 2 } } } },
    'database.settings.a differs',
  ],
  [{ database: { ...POSTGRES, settings: { listen_addresses: '*' } } }, "listen_addresses is harness's own to set"],
  [{ database: { ...POSTGRES, url: 'postgres://a', bin: 'b' } }, 'database.bin is for a private server'],
  [
    { database: { ...POSTGRES, isolation: 'schema' }, databases: { b: POSTGRES } },
    "can't be schema beside databases.b",
  ],
  [{ name: 'a', database: POSTGRES, databases: { b: { ...POSTGRES, name: 'a' } } }, 'databases.b would be called a'],
  [{ databases: { cache: POSTGRES }, services: { cache: 'true' } }, 'clashes with databases.cache over CACHE_PORT'],
  [{ databases: { queue: POSTGRES }, env: { QUEUE_URL: 'postgres://localhost/queue' } }, 'env.QUEUE_URL is fixed'],
  [
    { databases: { queue: SQLITE }, seeds: { a: [{ run: 'a.sql', database: 'queu' }] } },
    'names queu, which is not a database',
  ],
])('%j is a fault of the config', async (config, words) => {
  const project = library.project({ ...NOTES, 'harness.config.yaml': config })
  await expect(library.database(project)).rejects.toThrow(words)
})

test("a database that is gone starts again from its seed, and the worktree's files stay", async () => {
  const seeds = { files: 'cd "$HARNESS_DATA_DIR" && mkdir uploads && echo seed | tee uploads/edited uploads/deleted' }
  const main = dataSandbox().repository(notes(SQLITE, { seeds }))
  const { runtimeDir, databaseUrl } = await main.json('up')
  const [edited, deleted] = ['edited', 'deleted'].map((name) => join(runtimeDir, 'data/uploads', name))
  writeFileSync(edited, 'mine')
  for (const file of [deleted, databaseUrl.slice('file:'.length)]) rmSync(file)
  await main.json('up')
  expect([edited, deleted].map((file) => readFileSync(file, 'utf8'))).toEqual(['mine', 'seed\n'])
})
