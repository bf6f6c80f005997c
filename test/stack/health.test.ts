import { describe, expect, test } from 'vitest'
import { dashboard } from '../dashboard/support.ts'
import { needs } from '../support/needs.ts'
import { eventually, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER, stranger } from '../support/services.ts'

const CRASH = 'throw new Error("no such coupon")'
/** A server that a request can break in several ways, without ending its process. */
const FRAGILE = `
let status = 200
setInterval(() => {}, 1000)
const server = require('node:http').createServer(({ url }, response) => {
  if (url === '/break') status = 500
  if (status === 500) console.error(new Error('the pool is empty'))
  if (url === '/edit') console.log('[vite] server restart failed')
  if (url === '/reload') console.log('[vite] vite.config.js changed, restarting server...')
  if (url === '/close' || url === '/reload') server.close()
  response.writeHead(url === '/health' ? status : 200, { connection: 'close' }).end('{}')
}).listen(process.env.PORT, '127.0.0.1')
`
const stateOf = async (checkout, name) => (await checkout.json('status')).services[name].state

describe.concurrent('at boot', () => {
  test.for([
    ['its watcher says so', { run: 'node --watch crash.js', ready: { timeout: 50 } }],
    ['Node says so, under a watcher that says nothing', { run: 'node crash.js; sleep 600' }],
    ['it has no port', { run: 'node --watch crash.js', port: false }],
  ])('a crash fails up, with its trace, when %s', async ([, api], { onTestFinished }) => {
    const main = sandbox(onTestFinished).repository({ ...project({ services: { api } }), 'crash.js': CRASH })
    const { exitCode, stderr } = await main.harness('up')
    expect(stderr).toMatch(/✗ api crashed before it was ready.*Error: no such coupon.*crash\.js:1/s)
    expect(exitCode).toBe(1)
    const cause = 'its start failed: api crashed before it was ready'
    expect(await main.json('status')).toMatchObject({ state: 'stopped', cause })
    await main.json('down')
    expect((await main.json('status')).cause).toBe(null)
  })

  test('an exit with no trace fails up, when only the watcher is left', async ({ onTestFinished }) => {
    const files = {
      ...project({ services: { api: 'node --watch quit.js' } }),
      'quit.js': 'console.log("Set KEY first")',
    }
    const { stderr } = await sandbox(onTestFinished).repository(files).harness('up')
    expect(stderr).toMatch(/✗ api crashed before it was ready.*Set KEY first/s)
  })

  test('an error that the app survives, and a retry loop with a timeout, are no crash', async ({ onTestFinished }) => {
    const services = {
      api: 'node retry.js',
      loop: { run: 'node crash.js; sleep 3; node server.js', ready: { timeout: 50 } },
    }
    const retry = 'console.error(new Error("no database yet")); setTimeout(() => require("./server.js"), 3000)'
    const main = sandbox(onTestFinished).repository({ ...project({ services }), 'retry.js': retry, 'crash.js': CRASH })
    expect((await main.json('up')).state).toBe('ready')
  })
})

describe('under uvicorn, which opens the port before it loads the app', () => {
  needs('uvicorn', '/usr/bin/python3 -c "import uvicorn"')

  test('a crash at boot fails up', async () => {
    const api = '/usr/bin/python3 -m uvicorn app:app --reload --port $PORT'
    const main = sandbox().repository({ ...project({ services: { api } }), 'app.py': 'raise KeyError("coupon")' })
    expect((await main.harness('up')).stderr).toMatch(/api crashed before it was ready.*KeyError: 'coupon'/s)
  })
})

test('a crash under a watcher shows with its error, and a slow reload is waited for', async () => {
  const main = sandbox().repository(project({ services: { api: 'node --watch server.js' } }))
  const { pid, url } = (await main.json('up')).services.api
  main.write({ 'server.js': CRASH })
  await eventually(async () => {
    const { exitCode, stdout } = await main.harness('status')
    expect(stdout).toMatch(/is degraded.*api has crashed.*Error: no such coupon.*run harness up api/s)
    expect(exitCode).toBe(3)
  }, 30)
  const { rows, stop } = await dashboard(main)
  await eventually(
    async () => expect(await rows()).toMatchObject([{ state: 'degraded', services: [{ state: 'unhealthy' }] }]),
    30,
  )
  await stop()

  const slow = `const wait = setInterval(() => { if (require('node:fs').existsSync('compiled')) { clearInterval(wait); ${SERVER} } }, 50)`
  main.write({ 'server.js': slow })
  await eventually(async () => expect((await main.json('status')).state).toBe('starting'), 30)
  const up = main.json('up')
  main.write({ compiled: '' })
  expect((await up).services.api).toMatchObject({ state: 'ready', pid })
  expect(await ask(url)).toHaveProperty('pid')

  // The watcher of a restart that fails is still heeded.
  main.write({ 'server.js': CRASH })
  expect((await main.harness('restart')).stderr).toContain('api crashed before it was ready')
  expect((await main.harness('status')).stdout).toMatch(/Error: no such coupon.*run harness up api/s)
  main.write({ 'server.js': SERVER })
  await eventually(async () => expect((await main.json('status')).state).toBe('ready'), 30)
})

test('a service that stops answering, or loses its port, is unhealthy until up restarts it', async () => {
  const services = {
    api: { run: 'node fragile.js', ready: { http: '/health' } },
    closed: 'node fragile.js',
    taken: 'node fragile.js',
    stale: 'node fragile.js',
    reloading: 'node fragile.js',
    sound: 'node server.js',
  }
  const main = sandbox().repository({ ...project({ services }), 'fragile.js': FRAGILE })
  const { api, closed, taken, stale, reloading, sound } = (await main.json('up')).services
  await Promise.all([ask(`${api.url}/break`), ask(`${closed.url}/close`), ask(`${taken.url}/close`)])
  await Promise.all([ask(`${stale.url}/edit`), ask(`${reloading.url}/reload`)])
  const other = await stranger(taken.port)
  const [status] = await main.json('status', '--all')
  expect(status).toMatchObject({
    state: 'degraded',
    services: {
      api: {
        state: 'unhealthy',
        ending: 'answers GET /health with 500',
        error: expect.arrayContaining(['Error: the pool is empty']),
      },
      closed: { state: 'unhealthy', ending: `no longer listens on port ${closed.port}` },
      taken: { state: 'unhealthy', ending: expect.stringContaining('has lost its port') },
      stale: { state: 'unhealthy', ending: 'runs old code, since its last build failed' },
      reloading: { state: 'starting' },
      sound: { state: 'ready' },
    },
  })
  expect(other.requests).toBe(0)

  await main.json('down', 'taken', 'reloading')
  const repaired = await main.json('up', 'api', 'closed', 'stale')
  expect(repaired).toMatchObject({ state: 'ready', services: { sound: { pid: sound.pid } } })
  expect((await fetch(`${api.url}/health`)).status).toBe(200)
})

test('a later up that fails leaves what was running, and a restart of one service hides no failure of another', async () => {
  const box = sandbox()
  const services = { api: 'node server.js', web: 'node server.js' }
  const main = box.repository(project({ services }))
  const before = await main.json('up')
  const job = { run: 'exit 1', ready: { exit: 0 } }
  main.write(project({ services: { ...services, job, api: { run: 'node server.js', needs: ['job'] } } }))
  expect((await main.harness('up')).exitCode).toBe(1)
  const { api, web } = before.services
  expect(await main.json('status')).toMatchObject({
    state: 'degraded',
    services: { api, web, job: { state: 'failed' } },
  })

  main.write(project({ services }))
  process.kill(-web.pid, 'SIGKILL')
  await eventually(async () => expect(await stateOf(main, 'web')).toBe('failed'))
  expect(await main.json('restart', 'api')).toMatchObject({ state: 'degraded', services: { web: { state: 'failed' } } })

  process.kill(before.supervisorPid, 'SIGKILL')
  await eventually(() => expect(survivors(box)).toEqual([]))
  expect((await main.harness('status')).stdout).toContain('is stopped since its supervisor was killed')
})
