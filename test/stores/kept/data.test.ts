import { cpSync, existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { eventually, survivors } from '../../support/processes.ts'
import { sandbox } from '../../support/sandbox.ts'
import { ask, project } from '../../support/services.ts'
import { bodies, column, existingServer, NOTES, notes } from '../support.ts'

const differences = async (checkout) => (await checkout.json('up')).dataDifferences
const remove = (checkout, file) => rmSync(join(checkout.path, file))

describe.each([{ engine: 'postgres' }, { engine: 'sqlite' }, { engine: 'postgres', isolation: 'schema' }])(
  '%o',
  (database) => {
    test(
      'a migration runs once under any name, and what the data has beyond its branch is named',
      { timeout: 120_000 },
      async () => {
        const main = sandbox().repository({
          ...notes(database),
          'seeds/two.sql': `${NOTES['seeds/two.sql']} CREATE TABLE by_seed (id int);`,
        })
        const { databaseUrl } = await main.json('up')
        const mark = "UPDATE notes SET body = body || '!';\nALTER TABLE notes ADD sku text;\n"
        expect(await differences(main.write({ 'migrations/2_mark.sql': `-- 2_mark\n${mark}` }))).toBe(null)

        remove(main, 'migrations/2_mark.sql')
        expect(
          await differences(
            main.write({ 'migrations/3_mark.sql': `\ufeff-- 3_mark\r\n${mark.replaceAll('\n', '  \r\n')}` }),
          ),
        ).toBe(null)
        expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])

        remove(main, 'migrations/3_mark.sql')
        for (const command of ['up', 'status']) {
          expect(await main.harness(command)).toMatchObject({
            exitCode: 0,
            stdout: expect.stringMatching(
              /more than its branch builds: migration migrations\/3_mark.sql, column notes.sku\n.*harness reset$/,
            ),
          })
        }
        expect(await differences(main.write({ 'migrations/4_mark.sql': mark }))).toBe(null)
        expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])
      },
    )

    test(
      'data that lacks what the branch needs fails up, with the stack running, until it is mended or reset',
      { timeout: 120_000 },
      async () => {
        const main = sandbox().repository({ ...project(), ...notes(database, { services: { api: 'node server.js' } }) })
        const { databaseUrl } = await main.json('up')
        main.write({
          'migrations/1_notes.sql': 'CREATE TABLE notes (id integer PRIMARY KEY, body text, sku text UNIQUE);',
        })
        const { exitCode, stdout } = await main.harness('up')
        expect(exitCode).toBe(1)
        expect(stdout).toMatch(
          /is degraded[^]*needs: column notes.sku, .*sku.*, column notes.body as this branch defines it\n[^]*harness reset$/,
        )
        const { state, services } = await main.json('status')
        expect([state, (await ask(services.api.url)).pid > 0]).toEqual(['degraded', true])
        expect(await main.harness('exec', 'true')).toMatchObject({
          exitCode: 0,
          stderr: expect.stringContaining('column notes.sku'),
        })

        await column(databaseUrl, 'ALTER TABLE notes ADD sku text')
        expect((await differences(main)).missing).not.toContain('column notes.sku')
        expect(await main.json('reset')).toMatchObject({ state: 'ready', dataDifferences: null })
      },
    )
  },
)

test("Postgres's functions, types, triggers, policies, views and extensions are compared too", async () => {
  const schema = (word) => `
    CREATE EXTENSION ${word === 'old' ? 'citext' : 'pg_trgm'};
    CREATE SCHEMA audit; CREATE TABLE audit.events (at timestamptz) PARTITION BY RANGE (at);
    CREATE TABLE audit.events_${word} PARTITION OF audit.events DEFAULT;
    CREATE TYPE mood AS ENUM ('${word}');
    CREATE TABLE notes (id serial PRIMARY KEY, body text CONSTRAINT ${word} CHECK (body <> ''));
    CREATE INDEX ${word}_index ON notes (lower(body));
    CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE '${word}'; RETURN NEW; END $$;
    CREATE TRIGGER ${word} BEFORE INSERT ON notes FOR EACH ROW EXECUTE FUNCTION touch();
    CREATE POLICY mine ON notes USING (body = '${word}');
    CREATE VIEW recent AS SELECT '${word}' AS word;
    CREATE AGGREGATE total(int) (sfunc = int4pl, stype = int);`
  const main = sandbox().repository({ ...notes({ engine: 'postgres' }), 'migrations/1_notes.sql': schema('old') })
  await main.json('up', '--seed', 'empty')
  const { missing, extra } = await differences(main.write({ 'migrations/1_notes.sql': schema('fresh') }))
  expect(missing.toSorted()).toEqual([
    'extension pg_trgm',
    'function touch() as this branch defines it',
    'policy mine on notes as this branch defines it',
    'trigger fresh on notes',
    "value 'fresh' of mood",
    'view recent as this branch defines it',
  ])
  expect(extra.toSorted()).toEqual([
    'another version of migrations/1_notes.sql',
    'extension citext',
    'trigger old on notes',
    "value 'old' of mood",
  ])
})

test("SQLite's checks, and its indexes' expressions and conditions, are compared too", async () => {
  const schema = (word, same) => `
    CREATE TABLE notes (id integer PRIMARY KEY CHECK (${same}), body text CHECK (body IN ('one', 'two', '${word}')), "check" int);
    CREATE UNIQUE INDEX some ON notes (body) WHERE body <> '${word}';
    CREATE INDEX ${word} ON notes (abs(${same}));`
  const main = sandbox().repository({
    ...notes({ engine: 'sqlite' }),
    'migrations/1_notes.sql': schema('old', 'id>=0'),
  })
  await main.json('up')
  expect((await differences(main.write({ 'migrations/1_notes.sql': schema('fresh', '"ID" >= 0') }))).missing).toEqual([
    "check (body in ('one', 'two', 'fresh')) on notes",
    "unique index on notes (body) where body <> 'fresh'",
  ])
})

test.each(['sqlite', 'postgres'])(
  'on %s, a default that is another in every build is no difference, though the rest of its column is',
  async (engine) => {
    const tool = (type) => `export default async ({ env }) => {
    const sql = \`CREATE TABLE IF NOT EXISTS keys (token text DEFAULT '\${crypto.randomUUID()}',
      since bigint DEFAULT \${Date.now()}, other ${type} DEFAULT \${Date.now()})\`
    if (env.DATABASE_PATH) {
      const database = new (await import('node-sqlite3-wasm')).default.Database(env.DATABASE_PATH)
      database.exec(sql)
      return database.close()
    }
    await new (await import('pg')).default.Pool().query(sql)
  }`
    const box = sandbox()
    box.linkPackages('pg', 'node-sqlite3-wasm')
    const main = box.repository({
      ...notes({ engine, migrate: 'tool.mjs', inputs: 'tool.mjs' }, { seeds: {} }),
      'tool.mjs': tool('bigint'),
    })
    await main.json('up')
    expect(await differences(main.write({ 'tool.mjs': tool('real') }))).toEqual({
      missing: ['column keys.other as this branch defines it'],
      extra: [],
    })
  },
  120_000,
)

test("a tool's renamed migration is named, also when the tool then fails", async () => {
  const migrate = 'test ! -e refuse || test ! -e "$DATABASE_PATH"'
  const main = sandbox().repository(notes({ engine: 'sqlite', migrate, inputs: 'migrations/*' }, { seeds: {} }))
  await main.json('up')
  renameSync(join(main.path, 'migrations/1_notes.sql'), join(main.path, 'migrations/2_notes.sql'))
  const renamed = 'migration migrations/1_notes.sql (its tool may repeat it as migrations/2_notes.sql)'
  expect((await main.write({ refuse: '' }).harness('up')).stderr).toContain(`such as ${renamed}`)
  remove(main, 'refuse')
  expect(await differences(main)).toEqual({ missing: [], extra: [renamed] })
})

test('a migration that was empty runs once it is written, and not again under another block comment', async () => {
  const main = sandbox().repository({ ...notes({ engine: 'sqlite' }), 'migrations/2.sql': '-- Your SQL goes here\n' })
  const { databaseUrl } = await main.json('up')
  const mark = (number) => ({
    [`migrations/${number}.sql`]: `/*\n * ${number}.sql\n */\nUPDATE notes SET body = body || '!';`,
  })
  expect(await differences(main.write(mark(2)))).toBe(null)
  remove(main, 'migrations/2.sql')
  expect(await differences(main.write(mark(3)))).toBe(null)
  expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])
})

test.each(['before', 'after'])('a SQLite migration runs once if its job is killed just %s the commit', async (when) => {
  const main = sandbox().repository({
    ...notes({ engine: 'sqlite' }),
    'kill.cjs': `const fs = require('node:fs'), { renameSync } = fs
      fs.renameSync = (from, to) => {
        if (!from.endsWith('.next') || ${when === 'after'}) renameSync(from, to)
        if (from.endsWith('.next')) process.kill(process.pid, 'SIGKILL')
      }`,
  })
  const { databaseUrl } = await main.json('up')
  main.write({ 'migrations/2.sql': "UPDATE notes SET body = body || '!';" })
  const killed = await main.harness('up', { env: { NODE_OPTIONS: `--require ${join(main.path, 'kill.cjs')}` } })
  expect(killed.stderr).toContain('SIGKILL')
  expect(await differences(main)).toBe(null)
  expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])
})

test('a migration tool without inputs is compared after a checkout, and not on every up', async () => {
  const tool = (table) => `require('node:fs').appendFileSync(process.env.SANDBOX + '/runs', '.')
    const database = new (require('node-sqlite3-wasm').Database)(process.env.DATABASE_PATH)
    database.exec('CREATE TABLE IF NOT EXISTS ${table} (id int)')
    database.close()`
  const box = sandbox()
  box.linkPackages('node-sqlite3-wasm')
  const main = box.repository({
    ...notes({ engine: 'sqlite', migrate: 'node tool.js' }, { seeds: {} }),
    'tool.js': tool('first'),
  })
  main.git('checkout', '--quiet', '-b', 'feature')
  await main
    .write({ 'tool.js': tool('second') })
    .commit()
    .json('up')
  expect(await differences(main)).toBe(null)
  expect(readFileSync(join(box.dir, 'runs'), 'utf8')).toBe('..')
  main.git('checkout', '--quiet', 'main')
  expect(await differences(main)).toEqual({ missing: [], extra: ['table second'] })
  main.write({ 'tool.js': `{ ${tool('first')} }\n{ ${tool('third')} }` })
  expect(await differences(main)).toEqual({ missing: [], extra: ['table second'] })

  // Like Alembic, it now refuses data that has had a migration which it doesn't know.
  main
    .write({ 'tool.js': `if (process.env.DATABASE_PATH.includes('/stacks/')) process.exit(1)\n${tool('first')}` })
    .commit()
  main.git('checkout', '--quiet', '--detach')
  expect((await main.harness('up')).stderr).toMatch(
    /exited with code 1\n.*such as table (second|third).*harness reset$/,
  )
})

test("a migration that fails on another branch's leftovers says so, and one that can't be replayed is not compared", async () => {
  const main = sandbox().repository({
    ...notes({ engine: 'sqlite' }),
    'migrations/2_theirs.sql': 'ALTER TABLE notes ADD sku text;',
  })
  const { databaseUrl } = await main.json('up')
  renameSync(join(main.path, 'migrations/2_theirs.sql'), join(main.path, 'theirs'))
  const { stderr } = await main.write({ 'migrations/2_ours.sql': 'ALTER TABLE notes ADD sku int;' }).harness('up')
  expect(stderr).toMatch(/2_ours.sql:1: duplicate column[^]*such as migration migrations\/2_theirs.sql.*harness reset$/)

  await column(databaseUrl, 'CREATE TABLE by_hand (id int)')
  expect(await main.write({ 'migrations/2_ours.sql': 'DROP TABLE by_hand;' }).harness('up')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/may not match the branch.*2_ours.sql:1: no such table/),
  })
})

test('a migration that failed as it committed has not been had', async () => {
  const main = sandbox().repository(notes({ engine: 'postgres' }))
  await main.json('up')
  const create = 'CREATE TABLE tags (note int REFERENCES notes INITIALLY DEFERRED);'
  const { stderr } = await main.write({ 'migrations/2.sql': `${create} INSERT INTO tags VALUES (9);` }).harness('up')
  expect(stderr).toContain('violates foreign key constraint')
  expect(await differences(main.write({ 'migrations/2.sql': create }))).toBe(null)
})

test('with needs, the branch is built for comparison on the same server, and dropped again', async () => {
  const server = await existingServer()
  onTestFinished(server.close)
  const relay = `const net = require('node:net')
    net.createServer((socket) => socket.on('error', () => {}).pipe(net.connect(${new URL(server.url).port}, '127.0.0.1').on('error', () => {})).pipe(socket))
      .listen(process.env.PORT, '127.0.0.1')`
  const url = server.url.replace(/:\d+\//, ':${DB_PORT}/')
  const main = sandbox().repository({
    ...notes({ engine: 'postgres', url, needs: ['db'] }, { services: { db: 'node relay.js' } }),
    'relay.js': relay,
    'migrations/2.sql': 'CREATE TABLE tags (id int);',
  })
  await main.json('up')
  remove(main, 'migrations/2.sql')
  expect((await differences(main)).extra).toEqual(['migration migrations/2.sql', 'table tags'])
  expect(await server.databases()).toHaveLength(1)
})

describe('a seed is named only if it ran', () => {
  test('without a database its steps still run, once, and again on a reset', async () => {
    const seeds = { files: { steps: 'date +%N > "$HARNESS_DATA_DIR/seeded"', inputs: 'server.js' }, sql: 'a.sql' }
    const main = sandbox().repository({ ...project({ seeds }), 'a.sql': 'SELECT 1;' })
    const file = join((await main.json('up')).runtimeDir, 'data/seeded')
    const first = readFileSync(file, 'utf8')
    writeFileSync(file, 'mine')
    await main.json('down')
    await main.json('up')
    expect(readFileSync(file, 'utf8')).toBe('mine')
    expect(await main.harness('reset', 'sql')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no database to run it on'),
    })
    await main.json('reset')
    expect(readFileSync(file, 'utf8')).toMatch(new RegExp(`^(?!${first})\\d+`))
  })

  test('a mode that takes the database away leaves the seeding to its backend', async () => {
    const main = sandbox().repository({
      ...project(),
      ...notes({ engine: 'sqlite' }, { services: { api: 'node server.js' }, modes: { own: { database: null } } }),
    })
    const { services } = await main.json('up', '--mode', 'own')
    expect((await ask(services.api.url)).env.HARNESS_SEED).toBe('two')
  })

  test('data that was made before the config had seeds has none', async () => {
    const main = sandbox().repository(notes({ engine: 'sqlite' }, { seeds: {} }))
    await main.json('up')
    expect((await main.write(notes({ engine: 'sqlite' })).json('up')).seed).toBe(null)
    expect((await main.harness('up', '--seed', 'two')).stderr).toContain('comes from no seed, not two')
    const { seed, databaseUrl } = await main.json('reset')
    expect([seed, await bodies(databaseUrl)]).toEqual(['two', ['one', 'two']])
  })
})

test('a checkout that was restored from a backup is told where its old data is, and a new worktree is not', async () => {
  const box = sandbox()
  const main = box.repository(notes({ engine: 'sqlite' }))
  for (const round of [1, 2]) {
    const linked = main.worktree('linked')
    expect((await linked.harness('up')).stderr, `round ${round}`).not.toContain('new to harness')
    await linked.json('down')
    main.git('worktree', 'remove', linked.path)
  }
  const { runtimeDir } = await main.json('up')
  await main.json('down')
  cpSync(main.path, `${main.path}.backup`, { recursive: true })
  rmSync(main.path, { recursive: true })
  renameSync(`${main.path}.backup`, main.path)
  expect((await main.harness('up')).stderr).toContain(`was at ${main.path} is still in ${runtimeDir}`)
  expect(existsSync(join(runtimeDir, 'database.sqlite'))).toBe(true)
})

test('a file whose lines end in a bare carriage return is not one long comment', async () => {
  const main = sandbox().repository({
    ...notes({ engine: 'sqlite' }),
    'seeds/two.sql': `-- Two notes\r${NOTES['seeds/two.sql']}\r`,
  })
  expect(await bodies((await main.json('up')).databaseUrl)).toEqual(['one', 'two'])
})

test('a private cluster sorts by code point, and still knows upper from lower case', async () => {
  const { databaseUrl } = await sandbox()
    .repository(notes({ engine: 'postgres' }))
    .json('up')
  expect(await column(databaseUrl, "SELECT upper(x) FROM unnest('{é,b,Z,a}'::text[]) x ORDER BY x")).toEqual([
    'Z',
    'A',
    'B',
    'É',
  ])
  expect(await column(databaseUrl, 'SELECT DISTINCT datcollate FROM pg_database')).toEqual(['C'])
})

test.each([
  ['postgres', 'hang.sql', 'SET statement_timeout = 0; SELECT pg_sleep(600);'],
  ['sqlite', 'hang.sql', 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n;'],
  ['sqlite', './hang', '#!/bin/sh\nsleep 600'],
])('on %s, a migration like %s that hangs is ended and named', async (engine, name, text) => {
  const box = sandbox()
  const main = box.repository(notes({ engine }))
  await main.json('up')
  main.write({ ...notes({ engine, migrate: ['migrations/*.sql', name], timeout: 1 }), [name]: text })
  expect((await main.harness('up')).stderr).toMatch(
    new RegExp(`The step ${name} timed out after 1s\n.*database.timeout`),
  )
  await eventually(() => expect(survivors(box)).toEqual([]))
  expect(await bodies((await main.write(notes({ engine })).json('up')).databaseUrl)).toEqual(['one', 'two'])
})
