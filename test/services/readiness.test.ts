import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

const WARMING = `let hits = 0
require('node:http').createServer((request, response) => {
  response.statusCode = request.url === '/health' && ++hits > 2 ? 302 : 503
  response.end()
}).listen(process.env.PORT, '127.0.0.1')`

test('services start side by side, each once its needs are ready in their own way', async () => {
  const main = sandbox().repository({
    ...project({
      services: {
        // Neither of these two can finish without the other.
        left: { run: 'touch left; until [ -f right ]; do sleep 0.02; done; echo left >> order', ready: { exit: 0 } },
        right: { run: 'touch right; until [ -f order ]; do sleep 0.02; done', ready: { exit: 0 } },
        log: {
          run: "echo log >> order; printf '\\033[32mup\\033[0m on 1'; sleep 600",
          port: false,
          ready: { log: '^up on \\d' },
          needs: ['left'],
        },
        command: {
          run: 'echo command >> order; touch flag; sleep 600',
          port: false,
          ready: { command: 'test -f flag' },
          needs: ['log'],
        },
        http: { run: 'echo http >> order; node warming.js', ready: { http: '/health' }, needs: ['command', 'right'] },
      },
    }),
    'warming.js': WARMING,
  })
  const { state, services } = await main.json('up')
  expect(readFileSync(`${main.path}/order`, 'utf8')).toBe('left\nlog\ncommand\nhttp\n')
  expect([state, services.left.state]).toEqual(['ready', 'done'])
  expect((await fetch(`${services.http.url}/health`, { redirect: 'manual' })).status).toBe(302)
})

test.each([
  [{ run: 'node warming.js', ready: { http: '/', timeout: 2 } }, /did not answer GET \/ .*the last status was 503/],
  [
    { run: 'sleep 600', ready: { command: 'sleep 600', timeout: 0.3 } },
    /did not pass sleep 600 \(it never ended\) within 0.3s/,
  ],
  [{ run: 'echo bad row; exit 4', ready: { exit: 0 } }, /api exited with code 4\n.*bad row/],
  [{ run: 'true' }, /exited with code 0 before it was ready/],
  [{ run: 'no-such-program', port: false }, /exited with code 127.*no-such-program/s],
  [{ run: 'true', cwd: 'nowhere' }, /its folder .*nowhere doesn't exist/],
])('%j fails with its cause', async (api, cause) => {
  const { exitCode, stderr } = await sandbox()
    .repository({ ...project({ services: { api } }), 'warming.js': WARMING })
    .harness('up')
  expect(stderr).toMatch(cause)
  expect(exitCode).toBe(1)
})

test('a service on ::1 alone is ready, and everyone gets an address that works', async () => {
  const services = {
    api: { run: 'node server.js', env: { LISTEN_HOST: '::1' } },
    web: { run: 'node server.js', needs: ['api'] },
  }
  const main = sandbox().repository(project({ services }))
  const { api, web } = (await main.json('up')).services
  expect(api.url).toBe(`http://[::1]:${api.port}`)
  expect([(await ask(web.url)).env.API_URL, (await main.json('env')).API_URL]).toEqual([api.url, api.url])
  expect((await ask(api.url)).cwd).toBe(main.path)
  expect((await main.json('up')).services.web.pid).toBe(web.pid)
})

test('a service that ignores PORT is told which port it took, and the fix', async () => {
  const main = sandbox().repository(project({ env: { LISTEN_PORT: 31_950 } }))
  const { exitCode, stderr } = await main.harness('up', { timeout: 20_000 })
  expect(stderr).toMatch(/✗ api is listening on port 31950, not on its own port \d+.*--port \$PORT/s)
  expect(exitCode).toBe(1)
})

test('a service that is ready by its log, but on another port, gets the same message', async () => {
  const api = { run: 'node server.js', env: { LISTEN_PORT: 31_951 }, ready: { log: 'listening' } }
  expect(
    (
      await sandbox()
        .repository(project({ services: { api } }))
        .harness('up')
    ).stderr,
  ).toContain('api is listening on port 31951')
})

test('a service may put itself in the background', async () => {
  const main = sandbox().repository(project({ services: { api: 'node server.js >/dev/null 2>&1 &' } }))
  const { pid } = await ask((await main.json('up')).services.api.url)
  expect((await main.json('status')).state).toBe('ready')
  process.kill(pid)
  await expect.poll(async () => (await main.json('status')).state, { timeout: 10_000 }).toBe('degraded')
})

const TRIALS = {
  'takes a connection first':
    'const trial = net.createServer((socket) => { socket.destroy(); end() }).listen(port, host)',
  'is held up while it is open':
    'const trial = net.createServer().listen(port, host, () => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20); end() })',
}

test.each(Object.keys(TRIALS))("a port's trial opening that %s is neither a stranger nor ready", async (trial) => {
  const script = `const net = require('node:net'), port = process.env.PORT, host = '127.0.0.1'
const end = () => { trial.close(); setTimeout(() => require('./server.js'), Number(process.env.GAP)) }
${TRIALS[trial]}`
  const files = { ...project({ services: { api: 'node trial.js' } }), 'trial.js': script }
  const main = sandbox().repository(files)
  for (const GAP of ['0', '5', '600']) {
    const { stdout } = await main.harness('up', '--json', { env: { GAP }, reject: true })
    expect((await ask(JSON.parse(stdout).services.api.url)).cwd).toBe(main.path)
    await main.json('down')
  }
})

test('every restart of a service is heard by one reader', async () => {
  const api = { run: 'echo ready-line; sleep 600', port: false, ready: { log: 'ready-line', timeout: 10 } }
  const main = sandbox().repository(project({ services: { api } }))
  await main.json('up')
  for (const _ of [1, 2, 3, 4]) await main.json('restart')
  expect((await main.harness('logs')).stdout.match(/ready-line/g)).toHaveLength(5)
})
