import { expect, test } from 'vitest'
import { frontOf } from '../../lib/stack/view.ts'
import { isAlive, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

const states = ({ state, services }) => [state, ...Object.values(services).map((service) => service.state)]

test('up database, exec --needs and down SERVICE act on a part, and a new service restarts no other', async () => {
  const services = { api: { run: 'node server.js', ports: ['debug'] }, web: 'node server.js' }
  const config = { services, database: { engine: 'sqlite' } }
  const main = sandbox().repository(project(config))
  expect(states(await main.json('up', 'database'))).toEqual(['ready', 'stopped', 'stopped'])
  expect((await main.harness('exec', '--needs', 'database,api', '--', 'printenv', 'API_URL')).exitCode).toBe(0)
  const { api } = (await main.json('status')).services
  expect((await main.harness('status')).stdout).toMatch(new RegExp(`api\\.debug +127.0.0.1:${api.ports.debug}`))

  const whole = await main.json('up')
  expect([whole.services.api.pid, ...states(whole)]).toEqual([api.pid, 'ready', 'ready', 'ready'])
  expect(states(await main.json('down', 'api'))).toEqual(['ready', 'stopped', 'ready'])
  expect(isAlive(api.pid)).toBe(false)
  expect((await main.harness('down', 'web', '--purge')).exitCode).toBe(2)
  expect((await main.harness('down', 'wbe')).stderr).toContain('Did you mean web?')
  expect((await main.json('up')).services.web.pid).toBe(whole.services.web.pid)
})

test('-C acts on another worktree, and so do its hints', async () => {
  const box = sandbox()
  const main = box.repository({ ...project(), 'fix/folder-of-the-same-name': '' })
  const fix = main.worktree('fix')
  fix.git('checkout', '--quiet', '-b', 'topic/fix')
  expect((await main.harness('-C', 'fix', 'env')).stderr).toContain('run harness -C fix up')
  expect(await main.json('-C', 'topic/fix', 'up')).toMatchObject({ worktree: 'fix', state: 'ready' })
  expect((await box.at(box.dir).harness('-C', 'fix', 'exec', 'pwd')).stdout).toBe(fix.path)
  expect(await fix.json('-C', 'main', 'status')).toMatchObject({ worktree: 'main', state: 'stopped' })
  expect(await main.harness('-C', 'fxi', 'down')).toMatchObject({
    exitCode: 2,
    stderr: '✗ There is no worktree or folder fxi\n  ↳ Did you mean fix?',
  })
  // With its last service, the stack stops.
  expect((await main.json('-C', fix.path, 'down', 'api')).state).toBe('stopped')
  expect(survivors(box).filter(({ command }) => command.includes('server.js'))).toEqual([])
})

test.each([
  ['web', { web: {}, api: {} }],
  ['frontend', { frontend: {}, api: {} }],
  ['api', { api: {}, s3: {}, mail: {} }],
  ['shop', { shop: { needs: ['blobs'] }, blobs: {} }],
  ['rails', { rails: {}, tools: { kind: 'compose' } }],
  ['api', { api: {}, cache: { scheme: 'redis' } }],
])('the headline is %s among %j', (name, services) => {
  const listed = Object.entries(services).map(([name, more]) => ({ name, kind: 'command', scheme: 'http', ...more }))
  expect(frontOf(listed).name).toBe(name)
})
