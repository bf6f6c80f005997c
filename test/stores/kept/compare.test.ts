import { describe, expect, onTestFinished, test } from 'vitest'
import { ask, project } from '../../support/services.ts'
import {
  bodies,
  column,
  dataSandbox,
  differences,
  existingServer,
  NOTES,
  notes,
  QUICK_SQLITE,
  remove,
} from '../support.ts'

describe.each([{ engine: 'postgres' }, { engine: 'sqlite' }, { engine: 'postgres', isolation: 'schema' }])(
  '%o',
  (database) => {
    test(
      'a migration runs once under any name, and what the data has beyond its branch is named',
      { timeout: 120_000 },
      async () => {
        const main = dataSandbox().repository({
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
        const main = dataSandbox().repository({
          ...project(),
          ...notes(database, { services: { api: 'node server.js' } }),
        })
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
  const main = dataSandbox().repository({ ...notes({ engine: 'postgres' }), 'migrations/1_notes.sql': schema('old') })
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
  const main = dataSandbox().repository({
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
      ${QUICK_SQLITE}
      const database = new (await import('node-sqlite3-wasm')).default.Database(env.DATABASE_PATH)
      database.exec(sql)
      return database.close()
    }
    await new (await import('pg')).default.Pool().query(sql)
  }`
    const box = dataSandbox()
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

test('with needs, the branch is built for comparison on the same server, and dropped again', async () => {
  const server = await existingServer()
  onTestFinished(server.close)
  const relay = `const net = require('node:net')
    net.createServer((socket) => socket.on('error', () => {}).pipe(net.connect(${new URL(server.url).port}, '127.0.0.1').on('error', () => {})).pipe(socket))
      .listen(process.env.PORT, '127.0.0.1')`
  const url = server.url.replace(/:\d+\//, ':${DB_PORT}/')
  const main = dataSandbox().repository({
    ...notes({ engine: 'postgres', url, needs: ['db'] }, { services: { db: 'node relay.js' } }),
    'relay.js': relay,
    'migrations/2.sql': 'CREATE TABLE tags (id int);',
  })
  await main.json('up')
  remove(main, 'migrations/2.sql')
  expect((await differences(main)).extra).toEqual(['migration migrations/2.sql', 'table tags'])
  expect(await server.databases()).toHaveLength(1)
})
