import { readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { MAX_LOG_BYTES } from '../../lib/services/log-file.ts'
import { eventually, isAlive, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

test('on-failure restarts a crashed service after a pause that grows', async () => {
  const main = sandbox().repository(project({ services: { api: { run: 'node server.js', restart: 'on-failure' } } }))
  const { url } = (await main.json('up')).services.api
  for (const restarts of [1, 2]) {
    process.kill((await ask(url)).pid, 'SIGKILL')
    await eventually(async () =>
      expect((await main.json('status')).services.api).toMatchObject({ state: 'ready', restarts }),
    )
  }
  expect((await main.harness('logs')).stdout.match(/restarting in .*/g)).toEqual([
    'restarting in 0.25s',
    'restarting in 0.5s',
  ])
})

test("a request about another service doesn't end a service's restarts", async () => {
  const worker = { run: 'test ! -e broken && exec node server.js', restart: 'on-failure' }
  const main = sandbox().repository(project({ services: { api: 'node server.js', worker } }))
  const state = async () => (await main.json('status')).services.worker.state
  const { pid } = (await main.json('up')).services.worker
  main.write({ broken: '' })
  process.kill(pid, 'SIGKILL')
  await eventually(async () => expect(await state()).toBe('failed'))
  await main.harness('restart', 'api')
  rmSync(join(main.path, 'broken'))
  await eventually(async () => expect(await state()).toBe('ready'), 20)
})

test('up fails for a service that dies while a slower one is starting', async () => {
  const api = {
    run: 'echo up; until [ -e go ]; do sleep 0.02; done; echo out of memory; exit 9',
    port: false,
    ready: { log: 'up' },
  }
  const web = {
    run: 'touch go; until grep -qs "code 9" "$HARNESS_RUNTIME_DIR"/../../logs/api*; do sleep 0.02; done; node server.js',
    needs: ['api'],
  }
  const { exitCode, stderr } = await sandbox()
    .repository(project({ services: { api, web } }))
    .harness('up')
  expect([exitCode, stderr]).toEqual([
    1,
    expect.stringMatching(/api exited with code 9 just after it was ready.*out of memory/s),
  ])
})

test('services stop in reverse, each with its own signal', async () => {
  const service = (name, signal, needs) => ({
    run: `trap 'sleep 0.1; echo ${name} >> order; exit' ${signal}; echo up; while :; do sleep 0.05; done`,
    port: false,
    ready: { log: 'up' },
    stop: { signal: `SIG${signal}` },
    needs,
  })
  const services = {
    db: service('db', 'USR1'),
    api: service('api', 'HUP', ['db']),
    web: service('web', 'TERM', ['api']),
  }
  const main = sandbox().repository(project({ services }))
  await main.json('up')
  await main.json('down')
  expect(readFileSync(`${main.path}/order`, 'utf8')).toBe('web\napi\ndb\n')
})

test("down escalates when the leader exits and its child ignores TERM, and returns only when it's gone", async () => {
  const box = sandbox()
  const main = box.repository({
    ...project({ services: { api: { run: 'node stubborn.js & wait', stop: { timeout: 0.3 } } } }),
    'stubborn.js': "process.on('SIGTERM', () => {}); require('./server.js')",
  })
  const { pid } = await ask((await main.json('up')).services.api.url)
  expect((await main.harness('down')).exitCode).toBe(0)
  expect(isAlive(pid)).toBe(false)
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test('a child with neither mark is still found by its group after its leader has crashed', async () => {
  const unmarked = `bash -c 'exec 23<&-; exec env -i sleep 600' & echo $! > child; sleep 0.2`
  const main = sandbox().repository(project({ services: { api: `${unmarked}; exec node server.js` } }))
  process.kill((await main.json('up')).services.api.pid, 'SIGKILL')
  await eventually(() => expect(isAlive(Number(readFileSync(`${main.path}/child`, 'utf8')))).toBe(false))
})

test('a service may write to /dev/stderr and wait for the end of stdin', async () => {
  const run =
    'echo first; echo second > /dev/stderr; echo third > /dev/stdout; echo $HARNESS_SECRET; cat /dev/stdin; exit 1'
  const main = sandbox().repository(project({ services: { api: { run, port: false } } }))
  await main.json('up')
  await eventually(async () =>
    expect((await main.harness('logs')).stdout.match(/(?<=│ ).*/g)).toEqual(['first', 'second', 'third', '***']),
  )
  expect((await main.json('status')).state).toBe('ready')
})

test('logs are capped, merged, and can be cut and followed', async () => {
  const services = {
    loud: { run: 'seq 1 1500000', ready: { exit: 0 } },
    api: { run: 'node server.js', needs: ['loud'] },
  }
  const main = sandbox().repository(project({ services }))
  const { log } = (await main.json('up')).services.loud
  for (const file of [log, `${log}.1`]) expect(statSync(file).size).toBeLessThan(MAX_LOG_BYTES * 1.5)
  expect((await main.harness('logs', 'loud', '-n', '2')).stdout).toBe('loud │ 1500000\nloud · finished')
  expect((await main.harness('logs', '-n', '4')).stdout).toMatch(/^loud · finished\napi  · started/)

  const following = main.harness('logs', '-f', '-n', '1', '--json', 'api')
  let seen = ''
  following.stdout.on('data', (chunk) => (seen += chunk))
  await eventually(() => expect(seen).not.toBe(''))
  await main.json('down')
  await eventually(() =>
    expect(JSON.parse(seen.trim().split('\n').at(-1))).toMatchObject({
      service: 'api',
      kind: 'event',
      text: 'stopping',
    }),
  )
  following.kill()
  await following
})
