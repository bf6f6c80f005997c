import { readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { project } from '../../support/services.ts'
import { bodies, column, dataSandbox, differences, NOTES, notes, QUICK_SQLITE, remove } from '../support.ts'

test('a migration command runs again only when its inputs change', async () => {
  const main = dataSandbox().repository({
    ...notes({ engine: 'sqlite', migrate: 'echo "$DATABASE_PATH" >> ran', inputs: 'migrations/**' }, { seeds: {} }),
  })
  const runs = () => readFileSync(join(main.path, 'ran'), 'utf8').trim().split('\n')
  await main.json('up')
  await main.json('up')
  expect(runs()).toHaveLength(1)
  const { databaseUrl } = await main.write({ 'migrations/2.sql': '' }).json('up')
  // It runs on the kept data, and then on an empty database, for the schema to compare with.
  expect(runs().slice(1)).toEqual([databaseUrl.slice('file:'.length), expect.stringContaining('/temporary/')])
  await main.json('up')
  expect(runs()).toHaveLength(3)
})

test('a migration tool without inputs is compared after a checkout, and not on every up', async () => {
  const tool = (table) => `require('node:fs').appendFileSync(process.env.SANDBOX + '/runs', '.')
    ${QUICK_SQLITE}
    const database = new (require('node-sqlite3-wasm').Database)(process.env.DATABASE_PATH)
    database.exec('CREATE TABLE IF NOT EXISTS ${table} (id int)')
    database.close()`
  const box = dataSandbox()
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

test("a command that harness can't follow doesn't run again on kept data for an edit elsewhere", async () => {
  const migrate = 'sh -c \'echo >> "$HARNESS_DATA_DIR/runs"\''
  const main = dataSandbox().repository(notes({ engine: 'sqlite', migrate, inputs: 'migrations' }, { seeds: {} }))
  await main.json('up')
  const { runtimeDir } = await main.write({ 'app.go': 'edited' }).json('up')
  expect(readFileSync(join(runtimeDir, 'data/runs'), 'utf8')).toBe('\n')
})

describe('with Knex', () => {
  const migration = (sql) => `exports.up = (knex) => knex.raw(${JSON.stringify(sql)})\nexports.down = async () => {}\n`
  const MARK = migration("UPDATE notes SET body = body || '!'")
  const rename = ({ path }, from, to) => renameSync(join(path, 'migrations', from), join(path, 'migrations', to))
  function shop(database) {
    const box = dataSandbox()
    box.linkPackages('knex', 'pg')
    return box.repository({
      ...project(),
      ...notes(
        { engine: 'postgres', migrate: 'node migrate.js', ...database },
        { services: { api: 'node server.js' } },
      ),
      'migrate.js': `const knex = require('knex')({ client: 'pg', connection: process.env.DATABASE_URL })
        knex.migrate.latest({ disableMigrationsListValidation: require('fs').existsSync('lenient'), disableTransactions: true }).finally(() => knex.destroy())`,
      'migrations/1_notes.js': migration(NOTES['migrations/1_notes.sql']),
    })
  }

  test('a renumbered migration does not run twice, and one that the branch lacks is named', async () => {
    const main = shop({ inputs: 'migrations/*.js' }).write({ lenient: '' })
    const { databaseUrl } = await main.json('up')
    await main.write({ 'migrations/2_mark.js': MARK }).json('up')
    rename(main, '2_mark.js', '3_mark.js')
    expect(await main.harness('up')).toMatchObject({
      exitCode: 1,
      stdout: expect.stringMatching(
        /is degraded[^]*would repeat migrations\/2_mark.js as migrations\/3_mark.js\n.*To keep the data/,
      ),
    })
    await column(databaseUrl, "UPDATE knex_migrations SET name = '3_mark.js' WHERE name = '2_mark.js'")
    expect(await differences(main)).toBe(null)
    // By default, Knex refuses data that has had a migration which it can't find.
    for (const file of ['migrations/3_mark.js', 'lenient']) remove(main, file)
    expect(await differences(main)).toEqual({ missing: [], extra: ['migration migrations/3_mark.js'] })
    expect(await bodies(databaseUrl)).toEqual(['one!', 'two!'])
  })

  test('nor does one that was applied by a run that then failed, of a tool without inputs', async () => {
    const main = shop().write({ lenient: '' })
    await main.json('up')
    main.write({ 'migrations/2_mark.js': MARK, 'migrations/3_bad.js': migration('nonsense') })
    expect((await main.harness('up')).stderr).toContain('exited with code 1')
    remove(main, 'migrations/3_bad.js')
    rename(main, '2_mark.js', '4_mark.js')
    const { state, databaseUrl, dataDifferences } = await main.json('up')
    expect([state, await bodies(databaseUrl), dataDifferences.extra]).toEqual(['degraded', ['one!', 'two!'], []])
  })
})
