import { renameSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { endStatements } from '../../../lib/stores/postgres/program.ts'
import { eventually, survivors } from '../../support/processes.ts'
import { bodies, column, connected, dataSandbox, differences, notes, remove } from '../support.ts'

test('a migration that was empty runs once it is written, and not again under another block comment', async () => {
  const main = dataSandbox().repository({
    ...notes({ engine: 'sqlite' }),
    'migrations/2.sql': '-- Your SQL goes here\n',
  })
  const { databaseUrl } = await main.json('up')
  const mark = (number) => ({
    [`migrations/${number}.sql`]: `/*\n * ${number}.sql\n */\nUPDATE notes SET body = body || '!';`,
  })
  expect(await differences(main.write(mark(2)))).toBe(null)
  remove(main, 'migrations/2.sql')
  expect(await differences(main.write(mark(3)))).toBe(null)
  expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])
})

test("a suite on the worktree's stack gets the migrations that are checked out", async () => {
  const main = dataSandbox().repository(notes({ engine: 'sqlite' }, { test: { run: 'true', stack: 'worktree' } }))
  const { databaseUrl } = await main.json('up')
  main.write({ 'migrations/2.sql': "UPDATE notes SET body = body || '!';" })
  expect(await main.harness('test')).toMatchObject({ exitCode: 0 })
  expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])
})

test.each(['before', 'after'])('a SQLite migration runs once if its job is killed just %s the commit', async (when) => {
  const main = dataSandbox().repository({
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

test("a migration that fails on another branch's leftovers says so, and one that can't be replayed is not compared", async () => {
  const main = dataSandbox().repository({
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
  const main = dataSandbox().repository(notes({ engine: 'postgres' }))
  await main.json('up')
  const create = 'CREATE TABLE tags (note int REFERENCES notes INITIALLY DEFERRED);'
  const { stderr } = await main.write({ 'migrations/2.sql': `${create} INSERT INTO tags VALUES (9);` }).harness('up')
  expect(stderr).toContain('violates foreign key constraint')
  expect(await differences(main.write({ 'migrations/2.sql': create }))).toBe(null)
})

test.each([
  ['postgres', 'hang.sql', 'SET statement_timeout = 0; SELECT pg_sleep(600);'],
  ['sqlite', 'hang.sql', 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n;'],
  ['sqlite', './hang', '#!/bin/sh\nsleep 600'],
])('on %s, a migration like %s that hangs is ended and named', async (engine, name, text) => {
  const box = dataSandbox()
  const main = box.repository(notes({ engine }))
  const { databaseUrl } = await main.json('up')
  const running = survivors(box).map(({ pid }) => pid)
  main.write({ ...notes({ engine, migrate: ['migrations/*.sql', name], timeout: 1 }), [name]: text })
  expect((await main.harness('up')).stderr).toMatch(
    new RegExp(`The step ${name} timed out after 1s\n.*database.timeout`),
  )
  await eventually(() => expect(survivors(box).filter(({ pid }) => !running.includes(pid))).toEqual([]))
  const sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
  if (engine === 'postgres') await eventually(async () => expect(await column(databaseUrl, sleepers)).toEqual([]))
  expect(await bodies((await main.write(notes({ engine })).json('up')).databaseUrl)).toEqual(['one', 'two'])
})

test.for(['database', 'schema'])(
  "in a %s, a tool's statement ends with a step that fails or is killed",
  async (isolation, { skip }) => {
    const main = dataSandbox().repository({
      ...notes({ engine: 'postgres', isolation, migrate: ['migrations/*.sql', 'node tool.cjs'], inputs: 'tool.cjs' }),
      'tool.cjs': '',
    })
    const { databaseUrl } = await main.json('up')
    const sleepers = "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
    const [canCheck] = await column(databaseUrl, "SELECT current_setting('server_version_num')::int >= 140000")
    skip(!canCheck && isolation === 'schema', 'needs Postgres 14')
    const leavingAStatement = (ending) => ({
      'tool.cjs': `if (!process.env.HARNESS_RUNTIME_DIR.includes('/stacks/') || process.env.PGDATABASE.startsWith('harness_')) process.exit()
      const { Client } = require(${JSON.stringify(createRequire(import.meta.url).resolve('pg'))})
      const [one, other] = [new Client({ application_name: 'its own' }), new Client()]
      Promise.all([one.connect(), other.connect()]).then(async () => {
        one.query("UPDATE notes SET body = 'twice'; SELECT pg_sleep(600)")
        while ((await other.query(${JSON.stringify(sleepers)})).rowCount === 0);
        ${ending}
      })`,
    })
    expect((await main.write(leavingAStatement('process.exit(3)')).harness('up')).stderr).toContain('code 3')
    expect(await column(databaseUrl, sleepers)).toEqual([])

    const killJob = "process.kill(Number(require('fs').readFileSync('job.pid', 'utf8')), 'SIGKILL')"
    main.write({
      ...leavingAStatement(killJob),
      'note.cjs': "if (/start-job/.test(process.argv[1])) require('fs').writeFileSync('job.pid', `${process.pid}`)",
    })
    const killed = await main.harness('up', { env: { NODE_OPTIONS: `--require ${join(main.path, 'note.cjs')}` } })
    expect(killed.stderr).toContain('SIGKILL')
    if (canCheck) await eventually(async () => expect(await column(databaseUrl, sleepers)).toEqual([]))
    await main.write({ 'tool.cjs': '' }).json('up')
    expect(await column(databaseUrl, sleepers)).toEqual([])
    expect(await column(databaseUrl, 'SELECT setconfig FROM pg_db_role_setting')).toEqual([])
    // As on Postgres 13, the server doesn't end these two. One is known by its closed socket, and one is waited for.
    if (isolation === 'database' && process.platform === 'linux') {
      const lost = await connected(databaseUrl)
      const ended = Promise.allSettled([lost.query('SELECT pg_sleep(600)')])
      await eventually(async () => expect(await column(databaseUrl, sleepers)).toHaveLength(1))
      await Promise.all([lost.end(), ended])
      await endStatements({ url: databaseUrl }, 10)
      expect(await column(databaseUrl, sleepers)).toEqual([])
    }
    const left = column(databaseUrl, 'SELECT pg_sleep(600)').catch(({ code }) => code)
    await eventually(async () => expect(await column(databaseUrl, sleepers)).toHaveLength(1))
    await expect(endStatements({ url: databaseUrl }, 0.1)).rejects.toThrow('still running')
    await column(databaseUrl, sleepers.replace('SELECT', 'SELECT pg_cancel_backend(pid)'))
    expect(await left).toBe('57014')
    expect(await bodies(databaseUrl)).toEqual(['one', 'two'])
  },
)

test('data that has failed leaves the stack degraded, and neither watch nor exec tries it again', async () => {
  const api = {
    run: 'echo started; exec sleep 600',
    port: false,
    ready: { log: 'started' },
    inputs: 'code',
    watch: true,
  }
  const config = (migrate) => notes({ engine: 'sqlite', migrate }, { services: { api }, seeds: {} })
  const main = dataSandbox().repository({ ...config('migrations/*.sql'), code: '' })
  await main.json('up')
  const status = async () => JSON.parse((await main.harness('status', '--json')).stdout)
  // The first fails in the client, and the second in the job.
  for (const migrate of ['none/*.sql', 'false']) {
    expect((await main.write(config(migrate)).harness('up')).exitCode).not.toBe(0)
    const { state, cause, services } = await status()
    expect([state, cause]).toEqual(['degraded', expect.stringMatching(/^database /)])
    main.write({ code: migrate })
    const restarted = { state: 'ready', pid: expect.toSatisfy((pid) => pid !== services.api.pid) }
    await eventually(async () => expect(await status()).toMatchObject({ state, cause, services: { api: restarted } }))
  }
  main.write(config('migrations/*.sql'))
  const exec = await main.harness('exec', '--needs', 'database', 'true')
  expect([exec.exitCode, exec.stderr, (await status()).state]).toEqual([
    0,
    expect.stringContaining('run harness up'),
    'degraded',
  ])
  expect(await main.json('up')).toMatchObject({ state: 'ready', cause: null })
})

test('a migration is applied once, even if harness is killed while it commits', async () => {
  const main = dataSandbox().repository(notes({ engine: 'postgres' }))
  const { databaseUrl } = await main.json('up')
  const gate = await connected(databaseUrl)
  await gate.query('SELECT pg_advisory_lock(1)')
  main.write({
    'migrations/2.sql': `
      CREATE FUNCTION wait() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_lock(1); RETURN NULL; END $$;
      CREATE CONSTRAINT TRIGGER wait AFTER UPDATE ON notes INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION wait();
      UPDATE notes SET body = body || '!';`,
  })
  const migrating = main.harness('up')
  await eventually(async () =>
    expect(await column(databaseUrl, 'SELECT FROM pg_locks WHERE NOT granted')).toHaveLength(1),
  )
  migrating.kill('SIGKILL')
  await gate.query('SELECT pg_advisory_unlock(1)')
  main.write({ 'migrations/3.sql': 'CREATE INDEX CONCURRENTLY ON notes (body);' })
  expect(await bodies((await main.json('up')).databaseUrl)).toEqual(['one!', 'two!'])
})

test('a file with commits of its own goes on after the last one, whether it was killed or failed', async () => {
  const main = dataSandbox().repository({
    ...notes({ engine: 'postgres' }),
    // The job dies as soon as the server has answered its Nth COMMIT.
    'kill.cjs': `const { Socket } = require('node:net'), { write } = Socket.prototype
      let commits = 0
      Socket.prototype.write = function (bytes, ...rest) {
        if (/^Q.{4}(COMMIT|END)/s.test(bytes.toString('latin1')) && ++commits === Number(process.env.KILL_AT))
          this.prependOnceListener('data', () => process.kill(process.pid, 'SIGKILL'))
        return write.call(this, bytes, ...rest)
      }`,
  })
  await main.json('up')
  const mark = (sign) => `UPDATE notes SET body = body || ${sign};`
  const file = (first, last) =>
    `SET my.sign = 'c';\nBEGIN; ${mark(first)} END;\n${mark("'b'")}\nCREATE INDEX CONCURRENTLY ON notes (body);\n${last}`
  const killedAt = async (commit) => {
    const env = { NODE_OPTIONS: `--require ${join(main.path, 'kill.cjs')}`, KILL_AT: commit }
    expect((await main.harness('up', { env })).stderr).toContain('SIGKILL')
  }
  main.write({ 'migrations/2.sql': file("'a'", 'SELECT nonsense;') })
  await killedAt('2')
  await killedAt('1')
  expect((await main.harness('up')).stderr).toContain('migrations/2.sql:5: column "nonsense"')
  const last = mark("current_setting('my.sign')")
  expect((await main.write({ 'migrations/2.sql': file("'x'", last) }).harness('up')).stderr).toContain(
    "this data has had the file's first 6 statements, which have changed since",
  )
  remove(main, 'migrations/2.sql')
  const { databaseUrl, dataDifferences } = await main.write({ 'migrations/3.sql': file("'a'", last) }).json('up')
  expect([await bodies(databaseUrl), dataDifferences]).toEqual([['oneabc', 'twoabc'], null])
})

test('a routine that broke off after a commit of its own is not run again as it is', async () => {
  const main = dataSandbox().repository(notes({ engine: 'postgres' }))
  await main.json('up')
  const routine = (where, end) => ({
    'migrations/2.sql': `DO $$ BEGIN UPDATE notes SET body = body || '!' ${where}; COMMIT; ${end} END $$;`,
  })
  expect((await main.write(routine('', "RAISE 'half way';")).harness('up')).stderr).toContain('half way')
  expect((await main.harness('up')).stderr).toContain('2.sql:1: this statement commits as it goes, and broke off')
  const { databaseUrl, dataDifferences } = await main.write(routine("WHERE body !~ '!'", '')).json('up')
  expect([await bodies(databaseUrl), dataDifferences]).toEqual([['one!', 'two!'], null])
})
