import { readdirSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { withDatabase } from '../../../lib/index.ts'
import { needs } from '../../support/needs.ts'
import { eventually, isAlive } from '../../support/processes.ts'
import { libraryBox } from '../support.ts'
import { ask, connected, load } from './support.ts'

needs('Redis', 'command -v redis-server && command -v redis-cli')
const box = libraryBox()

const SEED = `SET plain one
SET "\\xff\\x00" binary EX 600
SET brief soon EX 600
HSET hash a 1 b 2
RPUSH jobs first
ZADD ranks 1.5 a
XADD events 1-1 a b
XGROUP CREATE events readers 0
FUNCTION LOAD "#!lua name=seeded\\nredis.register_function('one', function() return 1 end)"
SELECT 9
SET far away
`

function files({ settings, more = [] } = {}) {
  const steps = ['redis-cli -u "$QUEUE_URL" SET queued yes', ...more, load('seed.txt', 'CACHE_URL')]
  return {
    'seed.txt': SEED,
    'harness.config.yaml': {
      databases: { cache: { engine: 'redis', settings }, queue: { engine: 'redis' } },
      seeds: { some: { steps, inputs: 'seed.txt' } },
    },
  }
}

const shop = (options) => box.project(files(options))

const pidOf = async (url) => Number(/process_id:(\d+)/.exec(await ask(url, 'INFO', 'server'))[1])

test.each([
  ['a snapshot', []],
  ["steps that store the stack's address", ['redis-cli -u "$QUEUE_URL" XADD own 1-1 url "$CACHE_URL"']],
])('reset() restores all that came from %s, and keeps connections', async (_, more) => {
  const db = await box.database(shop({ more, settings: { maxmemory: '20mb' } }))
  const { cache, queue } = db.urls
  if (more.length > 0) expect((await ask(queue, 'XRANGE', 'own', '-', '+'))[0][1]).toEqual(['url', cache])
  const firstEnd = await ask(cache, 'PEXPIRETIME', 'brief')
  expect(firstEnd).toBeGreaterThan(Date.now())
  const digest = await ask(cache, 'DEBUG', 'DIGEST')
  const [app, worker, listener] = await Promise.all([cache, cache, cache].map(connected))
  const heard = []
  await listener.subscribe('news', (message) => heard.push(message))
  for (const command of [
    'XREADGROUP GROUP readers me STREAMS events >',
    'FUNCTION FLUSH',
    'FLUSHALL',
    'SET new 1',
    'SAVE',
  ])
    await app.sendCommand(command.split(' '))
  const job = worker.blPop('jobs', 0)
  await eventually(async () => expect(await app.info('clients')).toContain('blocked_clients:1'))
  await db.reset()
  expect((await job).element).toBe('first')
  await app.sendCommand(['BGSAVE'])
  await app.setRange('large', 30_000_000, 'x')
  await db.reset()
  expect(await ask(cache, 'DEBUG', 'DIGEST')).toBe(digest)
  expect(await app.pTTL(Buffer.from([255, 0]))).toBeGreaterThan(500_000)
  expect(await app.pExpireTime('brief')).toBeGreaterThan(firstEnd)
  expect(await ask(cache, 'FCALL', 'one', 0)).toBe(1)
  expect(await ask(cache, 'XPENDING', 'events', 'readers')).toEqual([0, null, null, null])
  expect([await app.get('queued'), await ask(queue, 'GET', 'queued')]).toEqual([null, 'yes'])
  await app.publish('news', 'still here')
  await eventually(() => expect(heard).toEqual(['still here']))
})

test('each copy is a server, which ends when it is dropped or its folder has gone', async () => {
  const main = shop()
  const [one, other] = [await box.database(main), await box.database(main)]
  await (await connected(other.url)).subscribe('news', () => {})
  expect(await ask(one.url, 'PUBLISH', 'news', 'mine')).toBe(0)
  await ask(one.url, 'FLUSHALL')
  expect(await ask(other.url.replace(/0$/, '9'), 'KEYS', '*')).toEqual(['far'])

  const pids = await Promise.all([one.url, other.url].map(pidOf))
  const [, otherDir] = await ask(other.url, 'CONFIG', 'GET', 'dir')
  await one.drop()
  rmSync(dirname(otherDir), { recursive: true })
  expect(await withDatabase({ cwd: main.path, database: 'queue' }, (client) => client.get('queued'))).toBe('yes')
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]))
  const [host] = globSync('temporary/*', { cwd: box.home, absolute: true, onlyDirectories: true })
  const name = otherDir.split('/').at(-1)
  await eventually(() =>
    expect(readdirSync(host, { recursive: true }).filter((path) => path.includes(name))).toEqual([]),
  )
})

test("a stack's server is on loopback, hides its password, and follows its settings", async () => {
  const main = shop({ settings: { 'maxmemory-policy': 'allkeys-lru', 'lazyfree-lazy-expire': true } })
  await main.json('up')
  const { CACHE_URL: url, QUEUE_URL, CACHE_PORT } = await main.json('env')
  const setting = async (name) => (await ask(url, 'CONFIG', 'GET', name))[1]
  expect([new URL(url).port, await ask(QUEUE_URL, 'KEYS', '*')]).toEqual([CACHE_PORT, ['queued']])
  expect(await Promise.all(['bind', 'maxmemory-policy', 'lazyfree-lazy-expire'].map(setting))).toEqual([
    '127.0.0.1',
    'allkeys-lru',
    'yes',
  ])
  await expect(ask(`redis://127.0.0.1:${CACHE_PORT}`, 'PING')).rejects.toThrow('NOAUTH')
  const { stdout } = await main.run('ps', ['-ww', '-o', 'args=', '-p', `${await pidOf(url)}`])
  expect([stdout.includes('redis.conf'), stdout.includes(new URL(url).password)]).toEqual([true, false])
  expect(await ask(url, 'PTTL', Buffer.from([255, 0]))).toBeGreaterThan(500_000)
  const end = await ask(url, 'PEXPIRETIME', 'brief')

  await ask(url, 'SET', 'plain', 'mine')
  const change = (settings) => main.write(files({ settings })).harness('up')
  expect((await change({ bind: '0.0.0.0' })).stderr).toContain("settings.bind is harness's own to set")
  expect((await change({ nonsense: 1 })).stderr).toMatch(/nonsense[^]*Correct the database's settings/)
  await change({ 'maxmemory-policy': 'volatile-ttl' })
  expect([await setting('maxmemory-policy'), await ask(url, 'GET', 'plain')]).toEqual(['volatile-ttl', 'mine'])
  expect(await ask(url, 'PEXPIRETIME', 'brief')).toBe(end)
  await main.json('down')
})
