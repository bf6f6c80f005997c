import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { packageRoot } from '../../lib/installation.ts'
import { listen } from '../../lib/ports/probe.ts'
import { hasProc } from '../support/macos.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project, stranger } from '../support/services.ts'
import { CLIENT, portOf } from './support.ts'

/** Seconds that a connection lasts: many looks, even on a busy machine. */
const HELD = hasProc ? 1 : 3

const HARNESS = join(packageRoot, 'bin/harness')

/** A project whose config replaces the env file's `CACHE_URL`, which is on `port`. */
const replacing = (port, config) => ({
  ...project({ envFile: ['.env'], env: { CACHE_URL: 'redis://cache.invalid' }, ...config }),
  '.env': `CACHE_URL=redis://:hunter2hunter2@localhost:${port}`,
  'client.js': CLIENT,
})

test('tests, setup and seeds that reach a replaced server fail, and leave no snapshot', async () => {
  const { port } = await stranger(0)
  const run = `node client.js ${HELD} ${port}`
  const main = sandbox().repository(replacing(port, { test: run }))
  const fact = `to port ${port}, the env file's address for CACHE_URL, held by `

  const verdict = await main.json('test')
  expect(verdict).toMatchObject({ verdict: 'failed', exitCode: 1 })
  expect(verdict.reason).toMatch(/^The tests connected from \S*node client\.js \(pid \d+\)/)
  expect(verdict.reason).toContain(fact)
  expect(verdict.reason).toContain(`(pid ${process.pid})`)
  expect(verdict.hint).toContain('Have it take the address from CACHE_URL')
  expect(verdict.hint).toContain(`add ${port} to shared in harness.config.yaml`)
  expect(JSON.stringify(verdict)).not.toContain('hunter2')

  const setup = await main.write(replacing(port, { setup: run })).harness('setup')
  expect([setup.exitCode, setup.stderr]).toEqual([1, expect.stringContaining(fact)])

  const seeded = { database: { engine: 'sqlite', migrate: `echo >>runs; ${run}` }, test: 'true' }
  const step = await main.write(replacing(port, seeded)).harness('test')
  expect([step.exitCode, step.stderr]).toEqual([1, expect.stringContaining(fact)])
  main.write(replacing(port, { ...seeded, shared: [port] }))
  expect((await main.json('test')).verdict).toBe('passed')
  expect(readFileSync(join(main.path, 'runs'), 'utf8')).toBe('\n\n')
})

test("tests that reach another worktree's test run are red, but not through a daemon that it started", async () => {
  const serve = `require('net').createServer().listen(0, '127.0.0.1', function () { require('fs').writeFileSync(process.argv[2], String(this.address().port)) })`
  const main = sandbox().repository({
    ...project({ leave: ['serve.js daemon'] }),
    'client.js': CLIENT,
    'serve.js': `${serve}; setInterval(() => require('fs').existsSync('done') && process.exit(), 50)`,
  })
  const second = main.worktree('second')
  const theirs = main.harness('test', '--run', 'node serve.js daemon & node serve.js server; wait')
  try {
    const [daemon, server] = await eventually(() =>
      ['daemon', 'server'].map((name) => /\d+/.exec(readFileSync(join(main.path, name), 'utf8'))[0]),
    )
    // It is red for a reason of its own too.
    const { hint } = await second.json('test', '--run', `node client.js ${HELD} ${daemon} ${server}; exit 1`)
    expect(hint).toContain(`port ${server}, held by a test run or temporary stack of the worktree ${main.path}`)
    expect((await second.json('test', '--run', `node client.js ${HELD} ${daemon}`)).verdict).toBe('passed')
  } finally {
    main.write({ done: '' })
  }
  expect((await theirs).exitCode).toBe(0)
})

test.each(['fresh', 'worktree'])("a service's fault as the tests end makes them red, with stack: %s", async (stack) => {
  const { port } = await stranger(0)
  const main = sandbox().repository({
    ...replacing(port, { services: { api: 'node client.js serve' }, test: { run: 'node ask.js', stack } }),
    'ask.js': `fetch(process.env.API_URL + '/${port}').then(() => process.exit())`,
  })
  if (stack === 'worktree') await main.json('up')
  const { reason, hint } = await main.json('test')
  expect(reason).toMatch(`api connected from node client.js`)
  expect(hint.includes('harness restart')).toBe(stack === 'worktree')
})

test("tests may use harness -C on another worktree, and a port that its stack has but doesn't use", async () => {
  const services = { api: 'node client.js serve', web: 'node client.js serve' }
  const main = sandbox().repository({ ...project({ services }), 'client.js': CLIENT })
  const view = await main.json('up', 'api')
  const [api, web] = [view.services.api, view.services.web].map(({ url }) => portOf(url))
  await stranger(web)
  const elsewhere = `node ${HARNESS} -C ${main.path} exec --needs api -- node client.js ${HELD} ${api}`
  const run = `node client.js ${HELD} ${web} & ${elsewhere} && wait`
  expect(await main.worktree('second').json('test', '--run', run)).toMatchObject({ verdict: 'passed', reason: null })
})

test("a run's own servers and stacks, and servers that nothing replaces, are green", async () => {
  const box = sandbox()
  box.linkPackages()
  const [container, inbound] = [await stranger(0), await unusedPort()]
  const own = await unusedPort()
  const main = box.repository({
    ...project({ envFile: ['.env'], env: { CACHE_URL: null, QUEUE_URL: null }, test: 'node own.js' }),
    '.env': `CACHE_URL=redis://localhost:${own}\nQUEUE_URL=amqp://localhost:${inbound}`,
    'client.js': CLIENT,
    'own.js': `const net = require('net')
      const server = net.createServer().listen(${own}, '127.0.0.1', async () => {
        const stack = await require('worktree-harness').startStack()
        // To the server, this connection's far end is the env file's address for QUEUE_URL.
        net.connect({ port: ${own}, host: '127.0.0.1', localPort: ${inbound} })
        const ports = [${own}, ${container.port}, stack.env.API_PORT]
        require('child_process').fork('client.js', [${HELD}, ...ports]).on('exit', async (code) => {
          require('fs').writeFileSync('connected', '')
          await stack.stop()
          process.exit(code)
        })
      })`,
  })
  // With a neighbour running, every unknown port's holder is looked up.
  await main.worktree('second').json('up')
  expect(await main.json('test')).toMatchObject({ verdict: 'passed', reason: null })
  expect(existsSync(join(main.path, 'connected'))).toBe(true)
})

async function unusedPort() {
  const server = await listen(0)
  const { port } = server.address()
  server.close()
  return port
}
