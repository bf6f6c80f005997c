import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { needs } from '../support/needs.ts'
import { sandbox } from '../support/sandbox.ts'
import { column, libraryBox } from './support.ts'

const box = libraryBox()

const seeded = (engine, sql) =>
  box.database(box.project({ 'a.sql': sql, 'harness.config.yaml': { database: { engine }, seeds: { a: 'a.sql' } } }))

describe('on Postgres', () => {
  test('a dump is known by its settings when its comments have been stripped', async () => {
    const db = await seeded(
      'postgres',
      `SET statement_timeout = 0;\r\nSET lock_timeout = 0;\r\nSET future_timeout = 0;\r\nSET client_encoding = 'UTF8';
      CREATE SCHEMA "public"; CREATE TABLE public.a AS SELECT 1; ALTER TABLE public.a OWNER TO production;`,
    )
    expect(await column(db.url, 'TABLE a')).toEqual([1])
  })

  test("a person's file is forgiven nothing", async () => {
    const sql = 'SET statement_timeout = 0; SET lock_timeout = 0; CREATE TABLE a (); GRANT ALL ON a TO mistyped;'
    await expect(seeded('postgres', sql)).rejects.toThrow('role "mistyped" does not exist')
  })

  test("a run's cluster has room for a hundred workers with a pool of ten", async () => {
    expect(await column((await seeded('postgres', '')).url, 'SHOW max_connections')).toEqual(['1000'])
  })
})

describe('on SQLite', () => {
  needs('sqlite3', 'command -v sqlite3')
  const RTREE = 'CREATE VIRTUAL TABLE areas USING rtree(id, low, high);\n'
  const query = (url, sql) => execFileSync('sqlite3', [url.slice('file:'.length), sql], { encoding: 'utf8' }).trim()

  test('R*Tree and FTS4 work in migrations, after a fixture, and on kept data', async () => {
    const main = sandbox().repository({
      'migrations/1.sql': RTREE,
      'migrations/2.sql': 'CREATE VIRTUAL TABLE words USING fts4(body); INSERT INTO areas VALUES (2, 0, 1);',
      'harness.config.yaml': { database: { engine: 'sqlite', migrate: 'migrations/*.sql' }, seeds: { old: 'old.db' } },
    })
    query(`file:${join(main.path, 'old.db')}`, `${RTREE} INSERT INTO areas VALUES (1, 0, 1)`)
    const { databaseUrl } = await main.json('up')
    main.write({ 'migrations/3.sql': 'INSERT INTO areas VALUES (3, 0, 1);\nINSERT INTO nowhere VALUES (1);' })
    expect((await main.harness('up')).stderr).toContain('migrations/3.sql:2: no such table: nowhere')
    await main.write({ 'migrations/3.sql': 'INSERT INTO areas VALUES (3, 0, 1)' }).json('up')
    expect(query(databaseUrl, 'SELECT group_concat(id) FROM areas')).toBe('1,2,3')
  })

  test('a transaction that such a file leaves open is an error', async () => {
    await expect(seeded('sqlite', `BEGIN;\n${RTREE}`)).rejects.toThrow('a.sql:2: the file ends inside a transaction')
  })

  test('such a file that never ends times out', async () => {
    const main = sandbox().repository({
      'a.sql': `${RTREE} WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n;`,
      'harness.config.yaml': { database: { engine: 'sqlite', migrate: 'a.sql', timeout: 0.5 } },
    })
    expect((await main.harness('up')).stderr).toContain('a.sql timed out after 0.5s')
  })

  test('without the program, the line is not blamed', async () => {
    const project = box.project({
      'a.sql': RTREE,
      'harness.config.yaml': { database: { engine: 'sqlite', migrate: 'a.sql' } },
    })
    const { PATH } = process.env
    const bin = box.at(join(box.dir, 'only-git')).write({ '.keep': '' }).path
    execFileSync('sh', ['-c', 'ln -s $(command -v git) $(command -v mkfifo) $(command -v sh) .'], { cwd: bin })
    vi.stubEnv('PATH', bin)
    onTestFinished(() => void vi.stubEnv('PATH', PATH))
    await expect(box.database(project)).rejects.toMatchObject({ hint: 'Install sqlite3, then try again' })
  })

  test.each(['SELECT sha3(1);', '.mode csv'])(
    '%s, which only the program has, points to a command step',
    async (sql) => {
      await expect(seeded('sqlite', sql)).rejects.toMatchObject({ hint: expect.stringContaining('sqlite3 -bail') })
    },
  )
})
