import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { harness } from '../../lib/integrations/vitest/index.ts'
import { dataSandbox, existingServer, notes } from '../stores/support.ts'
import { eventually, survivors } from '../support/processes.ts'
import { root } from '../support/sandbox.ts'
import { SERVER } from '../support/services.ts'

const VITEST = join(root, 'node_modules/vitest/vitest.mjs')
const KNEX = join(root, 'node_modules/knex/bin/cli.js')

const config = (options, test = {}) => `
import { harness } from 'worktree-harness/vitest'
export default { plugins: [harness(${JSON.stringify(options)})], test: ${JSON.stringify(test)} }`

function start(files) {
  const box = dataSandbox()
  box.linkPackages('vitest', 'knex', 'pg', 'node-sqlite3-wasm')
  return { box, main: box.repository(files) }
}

async function passes(running) {
  const { exitCode, stdout, stderr } = await running
  expect(exitCode, stdout + stderr).toBe(0)
}

const leftovers = (box) => [...survivors(box), ...readdirSync(join(box.home, 'temporary'))]

test('a Knex app runs with four workers in two worktrees at once', async () => {
  const file = `
    import { appendFileSync } from 'node:fs'
    import { afterAll, expect, test } from 'vitest'
    import { db } from './db.mjs'
    afterAll(() => db.destroy())
    test('starts from the seed', async () => {
      appendFileSync('urls', process.env.DATABASE_URL + '\\n')
      expect(await db('users').insert({ email: 'new@acme.example' }).returning('id')).toEqual([{ id: 2 }])
      expect(await db('users').pluck('email')).toEqual(['owner@acme.example', 'new@acme.example'])
    })`
  const { box, main } = start({
    'harness.config.yaml': {
      database: { engine: 'postgres', migrate: `node ${KNEX} migrate:latest`, inputs: 'migrations/**' },
      seeds: { owner: 'owner.sql' },
      test: `node ${VITEST} run`,
    },
    'knexfile.js': "module.exports = { client: 'pg', connection: process.env.DATABASE_URL }",
    'migrations/1_users.js': `
      exports.up = (knex) => knex.schema.createTable('users', (table) => { table.increments(); table.text('email').unique() })
      exports.down = (knex) => knex.schema.dropTable('users')`,
    'owner.sql': "INSERT INTO users (email) VALUES ('owner@acme.example');",
    'db.mjs': "import knex from 'knex'\nexport const db = knex({ client: 'pg', connection: process.env.DATABASE_URL })",
    'vitest.config.mjs': config({}, { maxWorkers: 4, setupFiles: './db.mjs', testTimeout: 30_000 }),
    ...Object.fromEntries([1, 2, 3, 4, 5, 6].map((number) => [`${number}.test.mjs`, file])),
  })
  const other = main.worktree('other')
  await Promise.all([passes(main.harness('test')), passes(other.run(process.execPath, [VITEST, 'run']))])
  const [ours, theirs] = [main, other].map(({ path }) => readFileSync(join(path, 'urls'), 'utf8').trim().split('\n'))
  expect(new Set([...ours, ...theirs]).size).toBe(8)
  for (const urls of [ours, theirs]) expect(new Set(urls.map((url) => new URL(url).port)).size).toBe(1)
  await eventually(() => expect(leftovers(box)).toEqual([]))
}, 120_000)

test('it resets every database before each test, also in threads without isolation', async () => {
  const file = `
    import sqlite from 'node-sqlite3-wasm'
    import { expect, test } from 'vitest'
    const all = [process.env.DATABASE_PATH, process.env.JOBS_PATH].map((path) => new sqlite.Database(path))
    test.each([1, 2])('%i', () => expect(all.map((db) => db.run('DELETE FROM notes').changes)).toEqual([2, 2]))`
  const { main } = start({
    ...notes(
      { engine: 'sqlite' },
      { databases: { jobs: { engine: 'sqlite', migrate: ['migrations/*.sql', 'seeds/two.sql'] } } },
    ),
    'vitest.config.mjs': config({ reset: 'test' }, { pool: 'threads', isolate: false, maxWorkers: 2 }),
    ...Object.fromEntries([1, 2, 3].map((number) => [`${number}.test.mjs`, file])),
  })
  await passes(main.run(process.execPath, [VITEST, 'run']))
})

test("one stack boots for the whole run, and the workers have that stack's database and secret", async () => {
  const file = `
    import { appendFileSync } from 'node:fs'
    import { expect, test } from 'vitest'
    test('agrees with the service', async () => {
      const { pid, env } = await (await fetch(process.env.API_URL)).json()
      expect(process.env).toMatchObject({ DATABASE_URL: env.DATABASE_URL, HARNESS_SECRET: env.HARNESS_SECRET })
      appendFileSync('pids', pid + '\\n')
    })`
  const { box, main } = start({
    ...notes({ engine: 'sqlite' }, { services: { api: 'node server.js' } }),
    'server.js': SERVER,
    'vitest.config.mjs': config({ stack: 'fresh' }),
    'a.test.mjs': file,
    'b.test.mjs': file,
  })
  await passes(main.run(process.execPath, [VITEST, 'run'], { env: { DATABASE_URL: 'file:inherited' } }))
  expect(readFileSync(join(main.path, 'pids'), 'utf8')).toMatch(/^(\d+\n)\1$/)
  await eventually(() => expect(leftovers(box)).toEqual([]))
})

test("neither a global setup nor a later file gets the worktree's database back", async () => {
  const file = `
    import { expect, test } from 'vitest'
    test('has its own', () => expect(process.env.DATABASE_URL).toContain('/temporary/'))`
  const own = { globalSetup: './setup.mjs', env: { DATABASE_URL: 'file:dev' }, isolate: false, maxWorkers: 1 }
  const { main } = start({
    ...notes({ engine: 'sqlite' }),
    'vitest.config.mjs': config({}, own),
    'setup.mjs': 'export default () => { if (process.env.DATABASE_PATH) throw new Error(process.env.DATABASE_PATH) }',
    'a.test.mjs': `${file}\ntest('changes it', () => { process.env.DATABASE_URL = 'file:dev' })`,
    'b.test.mjs': `${file}\ntest('changes it', () => { process.env.DATABASE_URL = 'file:dev' })`,
  })
  await main.json('up')
  await passes(main.harness('exec', '--', process.execPath, VITEST, 'run'))
})

test('withDatabase finds a server that the inherited DATABASE_URL named', async () => {
  const server = await existingServer()
  onTestFinished(server.close)
  const { main } = start({
    ...notes({ engine: 'postgres', url: '${DATABASE_URL}' }),
    'vitest.config.mjs': config({}, { testTimeout: 30_000 }),
    'a.test.mjs': `
      import { test } from 'vitest'
      import { withDatabase } from 'worktree-harness'
      test('makes another', () => withDatabase({}, (client) => client.query('DELETE FROM notes')))`,
  })
  await passes(main.run(process.execPath, [VITEST, 'run'], { env: { DATABASE_URL: server.url } }))
  await main.json('sweep', '--all', '--purge')
  expect(await server.databases()).toEqual([])
})

test.each([
  [{ seeds: 'a' }, 'has no option seeds'],
  [{ stack: 'all' }, 'has no stack "all"'],
  [{ reset: true }, 'has no reset true'],
  [{ stack: 'fresh', reset: 'test' }, "can't reset a stack"],
])('%o is refused', (options, message) => {
  expect(() => harness(options)).toThrow(message)
})
