import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { expect, test } from 'vitest'
import { writeRecord } from '../../lib/home/records.ts'
import { readOwner } from '../../lib/ownership/owner.ts'
import { requestPath, WAKE } from '../../lib/supervisor/request.ts'
import { bodies, column, dataSandbox, notes, postmaster } from '../stores/support.ts'
import { eventually, isAlive, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER } from '../support/services.ts'

/** Leaves a request that carries no plan, and doesn't stay for the reply. */
function tell({ runtimeDir, supervisorPid }, request) {
  const dir = join(runtimeDir, '../..')
  writeRecord(requestPath(dir, readOwner(dir).nonce), { id: 'test', ...request })
  process.kill(supervisorPid, WAKE)
}

test('it stops a whole stack and starts it again, migrations included, with no client and no config', async () => {
  const services = { api: 'node server.js', web: { run: 'node server.js', needs: ['api'] } }
  const main = dataSandbox().repository({
    'server.js': SERVER,
    '.env': 'FROM_FILE=file',
    ...notes({ engine: 'postgres' }, { services, envFile: '.env' }),
  })
  const first = JSON.parse((await main.harness('up', '--json', { env: { FROM_SHELL: 'shell' } })).stdout)
  await column(first.databaseUrl, "INSERT INTO notes VALUES (3, 'mine')")
  const pids = [postmaster(first), first.services.api.pid, first.services.web.pid]
  for (const file of ['harness.config.yaml', '.env']) rmSync(join(main.path, file))

  tell(first, { kind: 'stop' })
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]))
  expect((await main.harness('status')).exitCode).toBe(3)

  main.write({ 'migrations/2.sql': "UPDATE notes SET body = body || '!';" })
  tell(first, { kind: 'start' })
  const { env } = await eventually(() => ask(first.services.web.url), 40)
  expect(env).toMatchObject({ FROM_FILE: 'file', FROM_SHELL: 'shell', DATABASE_URL: first.databaseUrl })
  expect(await bodies(first.databaseUrl)).toEqual(['one!', 'two!', 'mine!'])
  await eventually(async () =>
    expect(await main.json('status')).toMatchObject({ state: 'ready', supervisorPid: first.supervisorPid }),
  )
})

test("a service's death stays on show when another is restarted", async () => {
  const main = sandbox().repository(project({ services: { api: 'node server.js', web: 'node server.js' } }))
  process.kill((await main.json('up')).services.web.pid, 'SIGKILL')
  await eventually(async () => expect((await main.json('status')).state).toBe('degraded'))
  expect(await main.json('restart', 'api')).toMatchObject({
    state: 'degraded',
    services: { api: { state: 'ready' }, web: { state: 'failed', ending: 'was ended by SIGKILL' } },
  })
})

test.each(['down', 'SIGKILL'])('after %s, no value from an env file is left under HARNESS_HOME', async (ending) => {
  const box = sandbox()
  const main = box.repository({
    ...project({ envFile: '.env', env: { MIRROR: '${API_KEY}' }, database: { engine: 'sqlite', migrate: 'true' } }),
    '.env': 'API_KEY=hush-hush-hush',
  })
  const holders = () =>
    globSync('**', { cwd: box.home, dot: true }).filter((file) =>
      readFileSync(join(box.home, file)).includes('hush-hush'),
    )
  await main.json('up')
  const { supervisorPid } = await main.json('up')
  expect(holders()).not.toEqual([])
  if (ending === 'down') await main.json('down')
  else process.kill(supervisorPid, ending)
  await eventually(() => expect([...survivors(box), ...holders()]).toEqual([]))
})

test('when it fails, the stack stops, and up, status and logs say why', async () => {
  const box = sandbox()
  const announce = `echo '{"event":"ready","token":"abc"}'`
  const api = {
    run: `${announce}; until [ -f again ]; do sleep 0.05; done; ${announce}; sleep 600`,
    port: false,
    ready: { event: 'ready' },
  }
  const main = box.repository(project({ services: { api } }))
  const token = join((await main.json('up')).runtimeDir, 'credentials/token')
  rmSync(token)
  mkdirSync(token)
  writeFileSync(join(main.path, 'again'), '')
  await eventually(() => expect(survivors(box)).toEqual([]))

  const cause = /its supervisor failed: EISDIR.*token/
  expect(await main.json('status')).toMatchObject({ state: 'stopped', cause: expect.stringMatching(cause) })
  for (const command of ['status', 'logs']) expect((await main.harness(command)).stdout).toMatch(cause)
  expect(await main.harness('up')).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(cause) })

  rmSync(token, { recursive: true })
  await main.json('up')
  await main.json('down')
  expect((await main.json('status')).cause).toBe(null)
})
