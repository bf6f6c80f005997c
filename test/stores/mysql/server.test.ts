import { existsSync, mkdirSync, readFileSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { administer } from '../../../lib/stores/mysql/connect.ts'
import { mysql } from '../../../lib/stores/mysql/engine.ts'
import { requirePrograms } from '../../../lib/stores/mysql/programs.ts'
import { optionsOf } from '../../../lib/stores/mysql/settings.ts'
import { playground } from '../../support/playground.ts'
import { eventually, isAlive } from '../../support/processes.ts'
import { notes } from '../support.ts'

const column = (url, sql) =>
  administer(url, async (client) => [(await client.query(sql))[0]].flat().map((row) => Object.values(row)[0]))
const bodies = (url) => column(url, 'SELECT body FROM notes ORDER BY id')

// One stack serves the whole file, and is the existing server of its last tests.
const box = playground()
const main = box.repository(
  notes(
    { engine: 'mysql', settings: { long_query_time: 7 } },
    { databases: { queue: { engine: 'mysql', locale: 'utf8mb4_bin' } }, test: 'sh check' },
  ),
)
let stack
beforeAll(async () => {
  stack = await main.json('up')
}, 60_000)
afterAll(box.close)

test('a private server has the seed, its guests and the settings, and admits only its own password, on loopback', async () => {
  const { database, queue } = stack.databases
  expect(await bodies(database)).toEqual(['one', 'two'])
  expect(await column(queue, 'SELECT concat(database(), " ", @@collation_database)')).toEqual([
    'shop_queue utf8mb4_bin',
  ])
  const facts = 'SELECT concat_ws("|", round(@@long_query_time), @@bind_address, @@socket, @@character_set_database)'
  expect(await column(database, facts)).toEqual(['7|127.0.0.1||utf8mb4'])
  for (const login of [{ password: '' }, { password: 'wrong' }, { username: '', password: '' }]) {
    const url = Object.assign(new URL(database), login).href
    await expect(bodies(url)).rejects.toMatchObject({ code: 'sign-in-refused' })
  }
})

test("`mysql` reaches the stack's database in `exec` and after `env`, whatever ~/.my.cnf says", async () => {
  const home = box.at(join(box.dir, 'user'))
  home.write({
    '.my.cnf': `[client]\nhost=localhost\nprotocol=socket\nsocket=${home.path}/none\nuser=me\npassword=mine\n`,
  })
  for (const client of ['mysql', 'mariadb']) {
    const result = await main.harness('exec', '--', client, '-Ne', 'SELECT body FROM notes', {
      env: { HOME: home.path },
    })
    expect(result.stdout, result.stderr).toBe('one\ntwo')
  }
  const { stdout: exports } = await main.harness('env')
  const script = `${exports}\nmysql -Ne 'SELECT body FROM notes'; unset HARNESS_CLIENTS; mysql 2>&1`
  const { stdout } = await main.run('sh', ['-c', script], { env: { HOME: home.path } })
  expect(stdout).toMatch(/^one\ntwo\n.*user\/none/)
})

test("a test's copy has the seed, and the seed's own name leads to no database", async () => {
  main.write({ check: `mysql -Ne 'SELECT body FROM notes' | grep two && ! mysql -e 'USE shop'` })
  const { stdout, exitCode } = await main.harness('test')
  expect(exitCode, stdout).toBe(0)
})

test('committed rows outlast a killed server', async () => {
  await column(stack.databaseUrl, "INSERT INTO notes VALUES (3, 'kept')")
  const pid = parseInt(readFileSync(join(stack.runtimeDir, 'mysql/tmp/pid'), 'utf8'))
  process.kill(pid, 'SIGKILL')
  await eventually(() => expect(isAlive(pid)).toBe(false))
  expect(await bodies((await main.json('up')).databaseUrl)).toEqual(['one', 'two', 'kept'])
})

test('on an existing server, nothing stays that a stack or a test made, but a backup does', async () => {
  const server = stack.databaseUrl
  const made = () => column(server, "SHOW DATABASES WHERE `Database` LIKE '%harness%' AND `Database` NOT LIKE '%seed%'")
  const guest = box.repository(notes({ engine: 'mysql', url: server }), 'guest')
  const droppers = ['mysql-old', 'mysql-recent'].map((name) => join(box.home, 'cache', name))
  for (const folder of droppers) mkdirSync(folder, { recursive: true })
  utimesSync(droppers[0], 0, 0)
  const { databaseUrl } = await guest.json('up')
  expect(droppers.map(existsSync)).toEqual([false, true])
  const kept = new URL(databaseUrl).pathname.slice(1)
  expect(await bodies(databaseUrl)).toEqual(['one', 'two'])

  const script = `
    mysql -e "CREATE DATABASE any_$MYSQL_DATABASE; CREATE USER app; GRANT ALL ON $MYSQL_DATABASE.* TO app; DELETE FROM notes"`
  guest.write({
    'harness.config.yaml': { ...notes({ engine: 'mysql', url: server })['harness.config.yaml'], test: script },
  })
  expect(await guest.harness('test')).toMatchObject({ exitCode: 0 })
  expect(await made()).toEqual([kept])
  expect(await column(server, "SELECT db FROM mysql.db WHERE user = 'app'")).toEqual([])

  await column(server, `CREATE DATABASE test_${kept}; CREATE DATABASE ${kept}_backup`)
  await guest.json('sweep', '--all', '--purge')
  expect(await column(server, "SHOW DATABASES LIKE '%harness%'")).toEqual([`${kept}_backup`])
  expect(await bodies(server)).toContain('one')
})

test('a missing server is an error that says how to get it', () => {
  onTestFinished(() => void vi.unstubAllEnvs())
  const errorFor = (database) => {
    try {
      return requirePrograms(box.dir, { key: 'database', ...database })
    } catch ({ message, hint }) {
      return `${message}. ${hint}`
    }
  }
  expect(errorFor({ version: 5 })).toMatch(/^MySQL 5 is not installed \(found M.*database\.bin$/)
  expect(errorFor({ bin: 'tools' })).toMatch(/^MySQL is not installed in tools\. Set database\.bin/)
  vi.stubEnv('HARNESS_MYSQL_PATH', '')
  expect(errorFor({})).toMatch(/^MySQL is not installed\. .*(apt|brew) install/)
})

test("the config's settings replace the usual ones, but not those that keep the server private", () => {
  const options = (settings) => optionsOf({ product: 'MySQL' }, { settings })
  expect(options({})).toEqual(expect.arrayContaining(['--skip-log-bin', '--character-set-server=utf8mb4']))
  const own = options({ 'log-bin': 'true', performance_schema: 'true', collation_server: 'latin1_bin' })
  expect(own.filter((option) => /log-bin|performance|character/.test(option)).toSorted()).toEqual([
    '--character-set-server=latin1',
    '--log-bin=binlog',
    '--performance-schema=ON',
  ])
  const names = ['bind-address', 'loose_skip_grant_tables', 'socket', 'port', 'report_port', 'sql_mode']
  expect(names.filter((name) => !mysql.fixedSettings.test(name))).toEqual(['report_port', 'sql_mode'])
})
