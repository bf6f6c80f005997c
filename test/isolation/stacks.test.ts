import { expect, test } from 'vitest'
import { isFree } from '../../lib/ports/probe.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, stranger } from '../support/services.ts'
import { CLIENT, LISTEN, portOf } from './support.ts'

const files = (config) => ({ ...project(config), 'client.js': CLIENT, 'listen.js': LISTEN })

/** Below the ports that the kernel hands out, and those of any block. */
async function fixedPort() {
  for (let port = 4300 + (process.pid % 600); ; port++) if (await isFree(port)) return port
}

test("a service that reaches another worktree's stack fails up, or later degrades its own", async () => {
  const main = sandbox().repository(files({ services: { api: 'node client.js serve' } }))
  const theirs = portOf((await main.json('up')).services.api.url)
  const second = main.worktree('second').write(files({ services: { api: `node client.js serve ${theirs}` } }))

  const refused = await second.harness('up')
  expect(refused.exitCode).toBe(1)
  expect(refused.stderr).toMatch(/api connected from node client\.js \(pid \d+\) to port/)
  expect(refused.stderr).toContain(`port ${theirs}, held by the stack of the worktree ${main.path}`)
  expect(refused.stderr).not.toContain('to shared')

  second.git('checkout', '.')
  const { services, state } = await second.json('up')
  expect(state).toBe('ready')
  await ask(`${services.api.url}/${theirs}`)
  // With macOS's code, status has to make do with the supervisor's last look.
  if (process.platform === 'linux' && !process.env.TEST_SYSTEM)
    expect((await second.harness('status')).exitCode).toBe(3)
  await eventually(async () => {
    const view = await second.json('status')
    expect(view).toMatchObject({ state: 'degraded', sockets: [{ service: 'api', port: theirs, isFault: true }] })
  }, 40)
  // Being connected to is no fault.
  expect(await main.json('status')).toMatchObject({ state: 'ready', sockets: [] })

  second.write(files({ services: { api: 'node client.js serve' }, shared: [theirs] }))
  expect(await second.json('up')).toMatchObject({ state: 'ready', sockets: [] })
})

test('a fixed port is named, and random ports, debuggers, proxies and other repositories are not', async () => {
  const box = sandbox()
  const [fixed, proxy, model] = [await fixedPort(), await stranger(0), await stranger(0)]
  const otherRepository = box.repository(project(), 'billing')
  const billing = portOf((await otherRepository.json('up')).services.api.url)
  const main = box.repository({
    ...files({
      envFile: ['.env'],
      services: {
        api: `node --inspect=0 client.js serve ${proxy.port} ${model.port} ${billing}`,
        // Only this service is kept from the model server.
        assets: { run: 'sh assets.sh', port: false, env: { MODEL_URL: null } },
      },
    }),
    '.env': `MODEL_URL=http://localhost:${model.port}`,
    // It listens only once the stack has been called ready.
    'assets.sh': `until [ -e go ]; do sleep 0.05; done; exec node listen.js 0 ${fixed}`,
  })
  const env = { HTTP_PROXY: `http://127.0.0.1:${proxy.port}` }
  const started = await main.harness('up', '--json', { env })
  expect(JSON.parse(started.stdout)).toMatchObject({ state: 'ready', sockets: [] })

  main.write({ go: '' })
  const view = await eventually(async () => {
    const status = await main.json('status')
    expect(status.sockets).toMatchObject([{ service: 'assets', port: fixed, isFault: false }])
    return status
  }, 40)
  expect(view.state).toBe('ready')
  const again = await main.harness('up', { env })
  expect(again.exitCode).toBe(0)
  expect(again.stdout).toContain(`! assets listens on the fixed port ${fixed}, in node listen.js (pid`)
  expect(again.stdout).toContain('Remove port: false from services.assets')
})

test('a pinned port that another worktree holds names that worktree', async () => {
  const main = sandbox().repository(project({ services: { api: { run: 'node server.js', port: await fixedPort() } } }))
  const holder = main.worktree('holder')
  await holder.json('up')
  const { exitCode, stderr } = await main.harness('up')
  expect(exitCode).toBe(1)
  expect(stderr).toContain(`which api needs, is taken by the stack of the worktree ${holder.path}`)
})

test("a fixed port that another worktree's service holds is a fault, and may be listed as shared", async () => {
  const port = await fixedPort()
  const model = { run: `node listen.js ${port}`, port: false, ready: { log: 'at work' } }
  const main = sandbox().repository(files({ services: { model } }))
  await main.json('up')
  const second = main.worktree('second').write(files({ services: { api: `node client.js serve ${port}` } }))
  const { stderr } = await second.harness('up')
  expect(stderr).toContain(`port ${port}, held by the stack of the worktree ${main.path}`)
  expect(stderr).toContain(`add ${port} to shared`)
})
