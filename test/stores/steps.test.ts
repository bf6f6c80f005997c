import { execFileSync } from 'node:child_process'
import { chmodSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { withDatabase } from '../../lib/index.ts'
import { needs } from '../support/needs.ts'
import { bodies, column, libraryBox, notes } from './support.ts'

const box = libraryBox()

describe.each(['postgres', 'sqlite'])('on %s', (engine) => {
  const failing = { sql: 'seeds/bad.sql', batch: 'seeds/batch.sql', open: 'seeds/open.sql', script: 'seeds/bad.ts' }
  const inserts = Array.from(
    { length: 700 },
    (_, index) => `INSERT INTO notes VALUES (${index === 600 ? 3 : index}, 'x');`,
  )
  const seeds = { ...failing, command: 'echo why >&2; exit 3', missing: 'seeds/none/*.sql' }
  const broken = box.project({
    ...notes({ engine }, { seeds }),
    'seeds/bad.sql':
      "\ufeff-- A comment; \r\nINSERT INTO notes VALUES (1, 'a\r\nb');\r\n\r\nINSERT INTO nowhere VALUES (1);\r\n",
    'seeds/batch.sql': ['BEGIN;', ...inserts, 'COMMIT;'].join('\n'),
    'seeds/open.sql': "BEGIN;\nINSERT INTO notes VALUES (1, 'a');\n",
    'seeds/bad.ts': "type Unused = 1\n\nexport default () => {\n  throw new Error('no such plan')\n}\n",
  })

  test.each([
    ['sql', /^seeds\/bad.sql:5: .*nowhere/],
    ['batch', /^seeds\/batch.sql:602: .*unique/i],
    ['open', /^seeds\/open.sql:2: the file ends inside a transaction/],
    ['script', /^seeds\/bad.ts:4: no such plan/],
    ['command', /exited with code 3/],
    ['missing', /seeds.missing names seeds\/none\/\*.sql, which matches no file/],
  ])('a failing step (%s) names its place', async (seed, message) => {
    await expect(box.database(broken, { seed })).rejects.toThrow(message)
  })

  test("steps run in order with the copy's variables, and their files are part of the seed", async () => {
    const steps = ['seeds/*.sql', 'my seeds/upload.ts', 'echo "$HARNESS_SEED $MIRROR" > "$HARNESS_DATA_DIR/command"']
    const project = box.project({
      ...notes({ engine }, { env: { MIRROR: '${DATABASE_URL}' }, seeds: { all: steps } }),
      'migrations/10_last.sql': "INSERT INTO notes VALUES (0, 'ten', 1);",
      'migrations/2_column.sql': 'ALTER TABLE notes ADD extra int;',
      'my seeds/upload.ts': `export default async ({ $, env, databaseUrl, seed }: any) => {
        setInterval(() => {}, 1000)
        await $\`echo \${seed + ' $x'} \${databaseUrl === env.DATABASE_URL} $(ls migrations | wc -l) > "$HARNESS_DATA_DIR/script"\`
      }`,
    })
    const db = await box.database(project)
    expect(await bodies(db.url)).toEqual(['ten', 'one', 'two'])
    const file = (name) => readFileSync(join(db.env.HARNESS_DATA_DIR, name), 'utf8')
    expect(file('script')).toBe('all $x true 3\n')
    expect(file('command')).toMatch(/^all (file|postgres):/)
    expect(db.env.MIRROR).toBe(db.url)
  })

  test('withDatabase gives a client on a copy of its own, and drops it', async () => {
    const cwd = box.project(notes({ engine })).path
    const run = (client, sql) => (engine === 'sqlite' ? client.all(sql) : client.query(sql).then(({ rows }) => rows))
    const seen = await Promise.all(
      [3, 4, 5].map((id) =>
        withDatabase({ cwd }, async (client, db) => {
          await run(client, `INSERT INTO notes VALUES (${id}, 'mine')`)
          const ids = await run(client, 'SELECT id FROM notes WHERE id > 2')
          await db.reset()
          return { ids, after: await run(client, 'SELECT id FROM notes WHERE id > 2'), url: db.url }
        }),
      ),
    )
    expect(seen).toMatchObject([3, 4, 5].map((id) => ({ ids: [{ id }], after: [] })))
    await expect(bodies(seen[0].url)).rejects.toThrow(/does not exist|open/)
  })
})

describe('pg_dump output', () => {
  needs('pg_dump', 'pg_dump --version')

  test('is a seed, in a database or a schema, whoever owned it', async () => {
    const source = await box.database(
      box.project({
        'harness.config.yaml': { database: { engine: 'postgres', migrate: 'all.sql' } },
        'all.sql': `
          CREATE EXTENSION citext; CREATE ROLE elsewhere;
          CREATE TABLE notes (id serial PRIMARY KEY, body citext); ALTER TABLE notes OWNER TO elsewhere;
          CREATE FUNCTION total() RETURNS bigint LANGUAGE sql AS $$ SELECT count(*) FROM public.notes $$;
          INSERT INTO notes (body) VALUES (E'tab\\t; it''s public.notes 😀'), (E'\\\\.'), (NULL);`,
      }),
    )
    await column(source.url, 'DROP SCHEMA harness_reset CASCADE')
    const dump = (...flags) => execFileSync('pg_dump', [...flags, source.url], { encoding: 'utf8' })
    const files = {
      'copy.sql': dump(),
      'inserts.sql': dump('--inserts', '--clean', '--if-exists'),
      'clean.sql': dump('--clean'),
      'public.sql': dump('--schema=public', '--extension=citext'),
    }
    const seeds = { copy: 'copy.sql', inserts: 'inserts.sql', clean: 'clean.sql', public: 'public.sql', bad: 'bad.sql' }
    const badLine = files['copy.sql'].split('\n').indexOf('3\t\\N') + 1
    for (const isolation of ['database', 'schema']) {
      const project = box.project({
        ...files,
        'bad.sql': files['copy.sql'].replace('3\t\\N', 'three\t\\N'),
        'harness.config.yaml': { database: { engine: 'postgres', isolation }, seeds },
      })
      for (const seed of ['copy', 'inserts', 'clean', 'public']) {
        const { url } = await box.database(project, { seed })
        expect(await bodies(url)).toEqual(await bodies(source.url))
        expect(await column(url, 'INSERT INTO notes DEFAULT VALUES RETURNING id')).toEqual([4])
        expect(await column(url, 'SELECT total()')).toEqual(['4'])
        expect(await column(url, "SELECT to_regclass('public.notes') IS NULL")).toEqual([isolation === 'schema'])
      }
      await expect(box.database(project, { seed: 'bad' })).rejects.toThrow(`bad.sql:${badLine}: invalid input`)
    }
  })
})

test("a clone keeps its database's settings, grants and roles, and a test can't connect to the template", async () => {
  const project = box.project({
    'harness.config.yaml': { database: { engine: 'postgres', name: 'My shop', migrate: 'all.sql' } },
    'all.sql': `CREATE ROLE app; GRANT CREATE ON DATABASE "My shop" TO app;
      ALTER DATABASE "My shop" SET search_path = "Odd, one", public; ALTER DATABASE "My shop" SET app.motto = 'a, b''s';`,
  })
  const { url } = await box.database(project)
  expect(await column(url, 'SHOW search_path')).toEqual(['"Odd, one", public'])
  expect(await column(url, 'SHOW app.motto')).toEqual(["a, b's"])
  expect(await column(url, "SELECT has_database_privilege('app', current_database(), 'CREATE')")).toEqual([true])
  for (const name of await column(url, "SELECT datname FROM pg_database WHERE datname LIKE 'harness_seed%'")) {
    await expect(column(url.replace(/\w+$/, name), 'SELECT')).rejects.toThrow('not currently accepting connections')
  }
})

describe('a SQLite fixture', () => {
  needs('Python', 'python3 -c "import sqlite3"')

  test('keeps the rows of its -wal, gets the migrations it lacks, and is never changed', async () => {
    const project = box.project({
      ...notes({ engine: 'sqlite' }, { seeds: { fixture: 'seeds/app.db', broken: 'seeds/pointer.sqlite' } }),
      'migrations/2.sql': "ALTER TABLE notes ADD state DEFAULT 'new';",
      'seeds/pointer.sqlite': 'version 1 of a pointer to a file that was never fetched'.repeat(9),
    })
    const script = `PRAGMA journal_mode = wal; ${readFileSync(join(project.path, 'migrations/1_notes.sql'), 'utf8')}
      INSERT INTO notes VALUES (1, 'logged');`
    const program =
      'import os, sqlite3, sys; db = sqlite3.connect("seeds/app.db"); db.executescript(sys.argv[1]); os._exit(0)'
    execFileSync('python3', ['-c', program, script], { cwd: project.path })
    const folder = join(project.path, 'seeds')
    chmodSync(join(folder, 'app.db'), 0o444)
    const contents = () => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'hex')])
    const before = contents()
    expect(readdirSync(folder)).toContain('app.db-wal')

    const rows = await withDatabase({ cwd: project.path }, (client) => client.all('SELECT body, state FROM notes'))
    expect(rows).toEqual([{ body: 'logged', state: 'new' }])
    expect(contents()).toEqual(before)
    await expect(box.database(project, { seed: 'broken' })).rejects.toThrow('pointer.sqlite: file is not a database')
  })
})
