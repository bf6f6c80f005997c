import { afterAll, beforeAll, expect, test } from 'vitest'
import { needs } from '../../support/needs.ts'
import { eventually } from '../../support/processes.ts'
import { libraryBox } from '../support.ts'
import { ask, connected, existingRedis } from './support.ts'

needs('Redis', 'command -v redis-server && command -v redis-cli')
const box = libraryBox()

let server
beforeAll(async () => {
  server = await existingRedis()
})
afterAll(() => server.close())

const on = (number) => server.url.replace(/0$/, number)
const handedOver = (range = '8-14') => `${server.url}?databases=${range}`
const files = (database, config = {}) => ({
  'seed.txt': 'SET plain one\nSET brief soon EX 600\n',
  'harness.config.yaml': {
    database: { engine: 'redis', ...database },
    seeds: { some: { steps: 'redis-cli -u "$DATABASE_URL" < seed.txt', inputs: 'seed.txt' } },
    ...config,
  },
})

test("a copy gets an unused number, can't reach beyond it, and leaves the server as it was", async () => {
  await ask(on(14), 'SET', 'theirs', 'kept')
  await connected(on(13))
  const before = await server.state()
  const main = box.project(files({ url: handedOver() }))
  const db = await box.database(main)
  expect(db.url).toMatch(/\/12$/)
  const beyond = ['FLUSHALL', 'SELECT 14', 'SWAPDB 12 14', 'MOVE plain 0', 'COPY plain x DB 0', 'PUBLISH news x']
  for (const command of [...beyond, 'FUNCTION FLUSH', 'CONFIG SET maxmemory 1'])
    await expect(ask(db.url, ...command.split(' '))).rejects.toThrow('NOPERM')
  await expect(ask(db.url, 'EVAL', "redis.call('SELECT', 14)", 0)).rejects.toThrow('refused')

  const app = await connected(db.url)
  await app.multi().del('brief').set('new', '1').exec()
  await db.reset()
  expect((await app.keys('*')).toSorted()).toEqual(['brief', 'plain'])
  expect(await app.ttl('brief')).toBeGreaterThan(500)
  await db.drop()
  await eventually(() => expect(app.isOpen).toBe(false))
  expect(await server.state()).toEqual(before)
  await ask(on(14), 'FLUSHDB')
})

test("a worktree's number stays its own when the server loses either proof of that", async () => {
  const before = await server.state()
  const main = box.project(files({ url: handedOver() }))
  const { databaseUrl: url } = await main.json('up')
  await ask(url, 'FLUSHDB')
  await ask(on(15), 'FLUSHDB')
  const db = await box.database(main)
  expect(new URL(db.url).pathname).not.toBe(new URL(url).pathname)
  await db.drop()

  await ask(url, 'SET', 'mine', 'kept')
  await main.json('up')
  await ask(server.url, 'ACL', 'DELUSER', new URL(url).username)
  expect(await ask((await main.json('up')).databaseUrl, 'KEYS', '*')).toEqual(['mine'])
  await main.json('down', '--purge')
  expect(await server.state()).toEqual(before)
})

test('a worker that is killed leaves nothing on the server', async () => {
  const before = await server.state()
  box.linkPackages()
  const hold = "require('worktree-harness').createDatabase().then(() => setInterval(console.log, 10))"
  const worker = box
    .project(files({ url: handedOver() }))
    .run(process.execPath, ['-e', hold], { env: { HARNESS_TEST_RUN: '' } })
  await worker[Symbol.asyncIterator]().next()
  expect(await server.state()).not.toEqual(before)
  worker.kill('SIGKILL')
  await eventually(async () => expect(await server.state()).toEqual(before))
})

test('a server that cannot keep stacks apart is refused, and is left as it was', async () => {
  await ask(server.url, 'ACL', 'SETUSER', 'plain', 'on', '>plain', 'allkeys', '+@all', '-@admin')
  const before = await server.state()
  const refusalOf = (url) => expect(box.database(box.project(files({ url })))).rejects
  await refusalOf(handedOver().replace(/\/\/.*@/, '//plain:plain@')).toThrow("can't keep stacks apart")
  await refusalOf(handedOver().replace('@', 'x@')).toThrow('WRONGPASS')
  await refusalOf(server.url).toThrow('does not say which numbered databases are for harness')
  await refusalOf(handedOver('0')).toThrow('no numbered database left')
  await refusalOf(`${server.url}?db=3`).toThrow('has a db parameter')
  expect(await server.state()).toEqual(before)
})

test("with needs, the data lasts as long as the service's own, and tests get copies there", async () => {
  const run = 'redis-server --port $PORT --bind 127.0.0.1 --dir "$HARNESS_DATA_DIR" --appendonly yes'
  const main = box.project(files({ url: 'redis://127.0.0.1:${KV_PORT}', needs: ['kv'] }, { services: { kv: run } }))
  const { databaseUrl: url } = await main.json('up')
  expect(await ask(url, 'GET', 'plain')).toBe('one')
  await ask(url, 'FLUSHALL')
  await ask(url, 'SET', 'mine', 'kept')
  await main.json('down')
  expect(await ask((await main.json('up')).databaseUrl, 'KEYS', '*')).toEqual(['mine'])
  await main.json('down')

  const db = await box.database(main)
  await ask(db.url, 'SET', 'plain', 'changed')
  await db.reset()
  expect([await ask(db.url, 'GET', 'plain'), await ask(db.url, 'PUBLISH', 'news', 'x')]).toEqual(['one', 0])
})
