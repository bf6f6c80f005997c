import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { eventually, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { bodies, column, connected, existingServer, notes } from './support.ts'

let server
beforeAll(async () => {
  server = await existingServer()
})
afterAll(() => server.close())

const copies = async () => (await server.databases()).filter((name) => !name.startsWith('harness_seed'))

const HOLDER = `
require('worktree-harness').createDatabase().then(({ url }) => {
  console.log(url)
  setInterval(() => {}, 1000)
})`

async function holder(checkout) {
  const child = checkout.run(process.execPath, ['-e', HOLDER])
  const { value: url } = await child[Symbol.asyncIterator]().next()
  return { url, kill: () => child.kill('SIGKILL') }
}

test("databases are marked, end with their owners, and never touch the URL's own", async () => {
  const box = sandbox()
  box.linkPackages()
  const main = box.repository({
    ...notes({ engine: 'postgres', url: '${DATABASE_URL}' }, { envFile: '.env' }),
    '.env': `DATABASE_URL=${server.url}`,
  })
  const [one, two] = ['1', '2'].map((end) => main.worktree(`${'long-name-'.repeat(9)}${end}`))
  const [first, second] = await Promise.all([one.json('up'), two.json('up')])
  await column(first.databaseUrl, 'DELETE FROM notes')
  expect(await bodies(second.databaseUrl)).toEqual(['one', 'two'])
  const mark = "SELECT shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = current_database()"
  expect(await column(first.databaseUrl, mark)).toEqual([expect.stringContaining(first.id)])
  await one.json('down')
  expect(await bodies((await one.json('up')).databaseUrl)).toEqual([])

  const held = await holder(main)
  expect(await copies()).toHaveLength(3)
  held.kill()
  await eventually(async () => expect(await copies()).toHaveLength(2))
  await one.json('down', '--purge')
  expect(await copies()).toHaveLength(1)
  await main.json('sweep', '--all', '--purge')
  expect(await server.databases()).toEqual([])
  expect(await bodies(server.url)).toEqual(['theirs'])
})

test('while the server is down, the record waits for a later sweep', async () => {
  const box = sandbox()
  box.linkPackages()
  const main = box.repository(notes({ engine: 'postgres', url: server.url }))
  const held = await holder(main)
  await server.stop()
  held.kill()
  await eventually(() => expect(survivors(box)).toEqual([]))
  const { stdout, stderr } = await main.harness('up')
  expect(stderr).toMatch(/Could not connect to Postgres at 127.0.0.1:\d+/)
  expect(stdout + stderr).not.toContain(new URL(server.url).password)
  expect(JSON.stringify(await main.json('sweep'))).toContain('a later sweep will release database harness_')
  await server.start()
  expect(await copies()).toHaveLength(1)
  await main.json('sweep')
  expect(await copies()).toEqual([])
  expect(readdirSync(join(box.home, 'temporary'))).toEqual([])
})

test('schemas share the database and its extensions, and stay out of public', async () => {
  const main = sandbox().repository({
    ...notes({ engine: 'postgres', url: server.url, isolation: 'schema' }),
    'migrations/0.sql': 'DROP TABLE IF EXISTS notes; DROP TABLE IF EXISTS "public"."notes"; CREATE EXTENSION pg_trgm;',
  })
  const other = main.worktree('other')
  const [first, second] = await Promise.all([main.json('up'), other.json('up')])
  await column(first.databaseUrl, 'DELETE FROM notes')
  await main.json('down', '--purge')
  expect(await column(second.databaseUrl, "SELECT current_database() || similarity(body, 'one') FROM notes")).toEqual([
    'theirs1',
    'theirs0',
  ])
  expect(await server.schemas()).toHaveLength(2)

  other.write({ 'migrations/2.sql': '\nCREATE SCHEMA shared;' })
  expect((await other.harness('up')).stderr).toContain('migrations/2.sql:2: every stack would share this schema')
  await other.json('down', '--purge')
  expect(await server.schemas()).toEqual([])
  expect(await bodies(server.url)).toEqual(['theirs'])
})

test("a stack's DROP never finds the user's things beside their extensions", async () => {
  const url = new URL('/bare', server.url).href
  await column(server.url, 'CREATE DATABASE bare')
  await column(
    url,
    'CREATE EXTENSION citext; CREATE VIEW v AS SELECT 1; CREATE FUNCTION f(citext) RETURNS int RETURN 2',
  )
  const main = sandbox().repository({
    ...notes({ engine: 'postgres', url, isolation: 'schema' }),
    'migrations/0.sql': `
      DROP VIEW IF EXISTS v; DROP FUNCTION IF EXISTS public.f(public.citext);
      CREATE FUNCTION g(citext) RETURNS int RETURN 3; DROP FUNCTION g(citext);`,
  })
  await main.json('up')
  expect(await column(url, "SELECT f('') FROM v")).toEqual([2])
})

test("the extensions' schema stays while something of the user's depends on it", async () => {
  const main = sandbox().repository({
    ...notes({ engine: 'postgres', url: server.url, isolation: 'schema' }),
    'migrations/0.sql': 'CREATE EXTENSION citext;',
  })
  await main.json('up')
  await column(server.url, "CREATE TABLE names AS SELECT 'theirs'::harness_extensions.citext AS name")
  await main.json('down', '--purge')
  expect(await column(server.url, 'SELECT name FROM names')).toEqual(['theirs'])
  expect(await server.schemas()).toEqual(['harness_extensions'])
  await column(server.url, 'DROP TABLE names; DROP SCHEMA harness_extensions CASCADE')
})

test('a reset takes the data to a new server, even if the old one is gone', async () => {
  const [box, old] = [sandbox(), await existingServer()]
  const main = box.repository(notes({ engine: 'postgres', url: old.url }))
  await main.json('up').finally(old.close)
  main.write(notes({ engine: 'postgres', url: server.url }))
  expect((await main.harness('up')).stderr).toContain('to replace the data, run harness reset')
  expect(await main.json('reset')).toMatchObject({ replaced: 'replaced-1' })
  expect(await bodies((await main.json('status')).databaseUrl)).toEqual(['one', 'two'])
  await main.harness('sweep', '--all', '--purge')
  expect(await server.databases()).toEqual([])
})

test('checkpoints of a database on the server are databases there, and a schema is refused', async () => {
  const main = sandbox().repository(notes({ engine: 'postgres', url: server.url }))
  const { databaseUrl } = await main.json('up')
  await column(databaseUrl, "INSERT INTO notes VALUES (3, 'saved')")
  await main.json('checkpoint', 'good')
  await column(databaseUrl, "INSERT INTO notes VALUES (4, 'later')")
  expect(await bodies((await main.json('reset', '--to', 'good')).databaseUrl)).toEqual(['one', 'two', 'saved'])
  await main.json('checkpoint', '--delete', 'good')
  expect(await copies()).toHaveLength(2)
  expect(await bodies(databaseUrl)).toEqual(['one', 'two', 'saved', 'later'])
  await main.write(notes({ engine: 'postgres', url: server.url, isolation: 'schema' })).json('reset')
  await expect(main.json('checkpoint', 'good')).rejects.toThrow("which harness can't copy")
  await main.harness('sweep', '--all', '--purge')
  expect([await server.databases(), await server.schemas()]).toEqual([[], []])
})

test("a drop waits for a session that the role can't end, such as autovacuum's", async () => {
  await column(server.url, "CREATE ROLE plain LOGIN CREATEDB PASSWORD 'plain'")
  const main = sandbox().repository(notes({ engine: 'postgres', url: server.url.replace(/\/\/.*@/, '//plain:plain@') }))
  const { databaseUrl } = await main.json('up')
  const superuser = await connected(new URL(new URL(databaseUrl).pathname, server.url).href)
  const purging = main.json('down', '--purge')
  const waiting = "SELECT pid FROM pg_stat_activity WHERE state = 'active' AND query ~ '^DROP DATABASE'"
  await eventually(async () => expect(await column(server.url, waiting)).toHaveLength(1))
  await superuser.end()
  await purging
  expect(await copies()).toEqual([])
})

test("with needs, the server is the stack's own service, which may be slow to accept connections", async () => {
  const box = sandbox()
  box.linkPackages()
  const url = server.url.replace(/:\d+\//, ':${DB_PORT}/')
  const main = box.repository({
    ...notes({ engine: 'postgres', url, needs: ['db'] }, { services: { db: 'node relay.js' } }),
    'relay.js': `const net = require('node:net')
      let refusals = 5
      net.createServer((socket) => {
        socket.on('error', () => {})
        if (refusals-- > 0) socket.destroy()
        else socket.pipe(net.connect(${new URL(server.url).port}, '127.0.0.1').on('error', () => {})).pipe(socket)
      }).listen(process.env.PORT, '127.0.0.1')`,
  })
  const { databaseUrl, services, runtimeDir } = await main.json('up')
  expect(new URL(databaseUrl).port).toBe(String(services.db.port))
  await column(databaseUrl, 'DELETE FROM notes WHERE id = 1')
  expect((await main.json('up')).services.db.pid).toBe(services.db.pid)
  expect(await bodies(databaseUrl)).toEqual(['two'])
  expect(existsSync(join(runtimeDir, '../../resources'))).toBe(false)

  await main.json('down')
  await column(server.url, `DROP DATABASE ${new URL(databaseUrl).pathname.slice(1)}`)
  expect((await main.harness('up')).stderr).toContain('starts again from its seed')
  expect(await bodies((await main.json('status')).databaseUrl)).toEqual(['one', 'two'])
  await main.json('down')

  const held = await holder(main)
  expect(await bodies(held.url)).toEqual(['one', 'two'])
  held.kill()
  await eventually(() => expect(survivors(box)).toEqual([]))
})
