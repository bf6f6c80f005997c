import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, isAlive, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

const two = { api: 'node server.js', web: { run: 'node server.js', needs: ['api'] } }
const pids = ({ services }) => Object.fromEntries(Object.entries(services).map(([name, { pid }]) => [name, pid]))

test('up prints the stack, and status the same', async () => {
  const main = sandbox().repository(project({ services: two, seeds: { populated: null } }))
  expect(await main.harness('status')).toMatchObject({ exitCode: 3, stdout: '○ shop/main is stopped (seed populated)' })
  const { stdout, stderr } = await main.harness('up')
  expect(stdout.replace(/[\d.]+s|\d{4,}/g, 'N') + stderr).toMatchInlineSnapshot(`
    "✓ shop/main is ready in N (seed populated)
      web  http://main-shop.localhost:N
      api  http://127.0.0.1:N"
  `)
  expect((await main.harness('status')).exitCode).toBe(0)
  expect(await main.json('status', '--all')).toMatchObject([
    { kind: 'worktree', state: 'ready', ageSeconds: expect.any(Number), memoryBytes: expect.toSatisfy((n) => n > 1e6) },
  ])
})

test('up again starts only what died or changed', async () => {
  const main = sandbox().repository(project({ services: two }))
  const first = pids(await main.json('up'))
  expect(pids(await main.json('up'))).toEqual(first)

  process.kill(first.web, 'SIGKILL')
  await eventually(async () =>
    expect(await main.harness('status')).toMatchObject({
      exitCode: 3,
      stdout: expect.stringMatching(/degraded.*SIGKILL/s),
    }),
  )
  const second = pids(await main.json('up'))
  expect([second.api === first.api, second.web === first.web]).toEqual([true, false])

  const third = await main.write(project({ services: { ...two, web: { ...two.web, env: { NEW: 1 } } } })).json('up')
  expect(third.services.api.pid).toBe(first.api)
  expect((await ask(third.services.web.url)).env.NEW).toBe('1')

  expect(Object.keys((await main.write(project()).json('up')).services)).toEqual(['api'])
  expect(isAlive(third.services.web.pid)).toBe(false)
})

test('a fault in the config leaves a running stack as it was', async () => {
  const main = sandbox().repository(project())
  const before = await main.json('up')
  const { exitCode, stderr } = await main.write(project({ env: { A: '${API_ULR}' } })).harness('up')
  expect([exitCode, stderr]).toEqual([2, '✗ env.A uses ${API_ULR}, which is not defined\n  ↳ Did you mean API_URL?'])
  expect(await main.json('status')).toEqual(before)
})

test('up with names starts those and their needs; the others still have variables', async () => {
  const main = sandbox().repository(project({ services: { ...two, other: 'node server.js' } }))
  const stack = await main.json('up', 'web')
  expect(stack).toMatchObject({ state: 'ready', services: { api: { state: 'ready' }, other: { state: 'stopped' } } })
  expect((await ask(stack.services.web.url)).env.OTHER_URL).toBe(stack.services.other.url)
  expect(await main.harness('up', 'wbe')).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('Did you mean web?'),
  })
})

test('restart gives new processes to the named services, or to all', async () => {
  const main = sandbox().repository(project({ services: two }))
  const first = pids(await main.json('up'))
  const second = pids(await main.json('restart', 'api'))
  expect([second.api === first.api, second.web === first.web, isAlive(first.api)]).toEqual([false, true, false])
  const third = pids(await main.json('restart'))
  expect([third.api === second.api, third.web === second.web]).toEqual([false, false])
})

test("a failed up shows the cause and the log's end, and leaves nothing running", async () => {
  const box = sandbox()
  const main = box.repository(
    project({ services: { ...two, web: { run: 'echo no module express >&2; exit 1', needs: ['api'] } } }),
  )
  const { exitCode, stderr } = await main.harness('up')
  expect(stderr).toMatchInlineSnapshot(`
    "✗ web exited with code 1 before it was ready
      │ no module express
      ↳ To see the whole log, run harness logs web"
  `)
  expect(exitCode).toBe(1)
  expect(survivors(box).filter(({ command }) => command.includes('server.js'))).toEqual([])
  expect((await main.harness('logs', 'web')).stdout).toContain('no module express')
  expect(JSON.parse((await main.harness('up', '--json')).stdout).error).toMatchObject({ code: 'service-failed' })
})

test('a failed up shows an error that a long shutdown has followed', async () => {
  const run = `echo 'level=error msg="the data folder is missing"'; seq 2000 | sed 's/^/level=info closing part /'; exit 9`
  const { stderr } = await sandbox()
    .repository(project({ services: { store: run } }))
    .harness('up')
  expect(stderr).toMatch(/exited with code 9.*the data folder is missing.*lines cut/s)
})

test('each mode has its own data and seed, and the last mode is kept', async () => {
  const modes = { other: { env: { WHERE: 'other' }, services: { api: null, extra: 'node server.js' } } }
  const main = sandbox().repository(project({ modes, seeds: { populated: null, empty: null } }))
  const local = await main.json('up', '--seed', 'empty')
  const row = join(local.runtimeDir, 'data/row')
  writeFileSync(row, 'kept')
  const other = await main.json('up', '--mode', 'other')
  expect(other).toMatchObject({ mode: 'other', seed: 'populated', services: { extra: { state: 'ready' } } })
  expect([other.runtimeDir === local.runtimeDir, isAlive(local.services.api.pid)]).toEqual([false, false])
  await main.json('down')
  expect((await main.json('up')).mode).toBe('other')

  expect(await main.json('up', '--mode', 'local')).toMatchObject({ seed: 'empty' })
  expect((await main.harness('up', '--seed', 'populated')).stderr).toContain('harness reset populated')
  expect(readFileSync(row, 'utf8')).toBe('kept')
  expect(await main.json('reset', 'populated')).toMatchObject({ seed: 'populated', state: 'ready' })
  expect(existsSync(row)).toBe(false)
  await main.json('down', '--purge')
  expect([existsSync(local.runtimeDir), existsSync(other.runtimeDir)]).toEqual([false, false])
})

test('--attach streams the logs, and stops the stack only if it started it', async () => {
  const main = sandbox().repository(project())
  for (const after of ['stopped', 'ready']) {
    if (after === 'ready') await main.json('up')
    const attached = main.harness('up', '--attach')
    let seen = ''
    attached.stdout.on('data', (chunk) => (seen += chunk))
    await eventually(() => expect(seen).toContain(after === 'ready' ? 'is ready' : 'api │ listening'))
    await eventually(async () =>
      expect((await main.json('sweep', '--all', '--dry-run')).swept).toMatchObject([{ action: 'left' }]),
    )
    attached.kill('SIGINT')
    expect((await attached).exitCode).toBe(0)
    expect((await main.json('status')).state).toBe(after)
  }
})

test('a setup command that calls up is refused instead of waiting for itself', async () => {
  const box = sandbox()
  const { stderr } = await box.repository(project({ setup: `node ${box.bin} up` })).harness('up', { timeout: 20_000 })
  expect(stderr).toContain("can't change the stack that is waiting for it")
})

test('a Procfile is enough: release is skipped, and only web is awaited on its port', async () => {
  const main = sandbox().repository({
    'server.js': project()['server.js'],
    Procfile: 'web: exit 1',
    'Procfile.dev': '\uFEFF# development\r\nrelease: exit 1\r\n\r\nweb:  node server.js \r\nworker: sleep 600\r\n',
  })
  const { services } = await main.json('up')
  expect(Object.keys(services)).toEqual(['web', 'worker'])
  expect((await ask(services.web.url)).cwd).toBe(main.path)
})
