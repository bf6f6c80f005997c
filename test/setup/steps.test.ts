import { existsSync, readFileSync, rmSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { eventually, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER } from '../support/services.ts'

const ran = (checkout) => readFileSync(join(checkout.path, 'ran.log'), 'utf8').trim().split('\n')

describe('setup', () => {
  test('each step runs once, and again only when its own inputs change', async () => {
    const setup = [
      { run: 'echo lock >> ran.log', inputs: 'lock' },
      { run: 'echo globs >> ran.log', inputs: ['packages/**/package.json'] },
      'echo once >> ran.log',
    ]
    const repo = sandbox().repository({ ...project({ setup }), lock: '1' })
    await repo.json('up')
    utimesSync(join(repo.path, 'lock'), 1, 1)
    repo.write({ 'packages/a/node_modules/b/package.json': '{}' })
    await repo.json('up')
    expect(ran(repo)).toEqual(['lock', 'globs', 'once'])
    await repo.write({ 'packages/a/package.json': '{}' }).json('up')
    await repo.write({ lock: '2' }).json('up')
    expect(ran(repo).slice(3)).toEqual(['globs', 'lock'])
  })

  test('a failure is shown and not recorded, even when the inputs change back', async () => {
    const setup = { run: 'cat lock | tee -a ran.log; grep -q good lock', inputs: 'lock' }
    const repo = sandbox().repository({ ...project({ setup }), lock: 'good\n' })
    await repo.json('up')
    const { exitCode, stderr } = await repo.write({ lock: 'bad\n' }).harness('up')
    expect(exitCode).toBe(1)
    expect(stderr).toContain('exited with code 1\n  │ bad')
    await repo.write({ lock: 'good\n' }).json('up')
    expect(ran(repo)).toEqual(['good', 'bad', 'good'])
  })

  test('runs again after node_modules is deleted', async () => {
    const repo = sandbox().repository(project({ setup: ['mkdir node_modules', 'echo generate >> ran.log'] }))
    await repo.json('up')
    rmSync(join(repo.path, 'node_modules'), { recursive: true })
    await repo.json('up')
    expect(ran(repo)).toEqual(['generate', 'generate'])
  })

  test('runs once for several processes at once, which all see the env file that it writes', async () => {
    const box = sandbox()
    box.linkPackages()
    const setup = 'echo setup >> ran.log; node -e 0; echo MADE=yes > .env'
    const script = `require('worktree-harness').startStack().then((stack) => console.log(stack.env.MADE))`
    const repo = box.repository(project({ setup, envFile: '.env' }))
    const results = await Promise.all([1, 2, 3].map(() => repo.run('node', ['-e', script])))
    expect(results.map(({ stdout }) => stdout)).toEqual(['yes', 'yes', 'yes'])
    expect(ran(repo)).toEqual(['setup'])
  })

  test('a step may start a stack itself', async () => {
    const box = sandbox()
    box.linkPackages()
    const repo = box.repository(project({ setup: `node -e "require('worktree-harness').startStack()"` }))
    expect((await repo.json('up')).state).toBe('ready')
  })

  test("a step gets plain variables, but not an env file's database", async () => {
    const config = {
      setup: 'echo $PLAIN $FILED $HARNESS_WORKTREE $DATABASE_URL >> ran.log; false',
      envFile: '.env',
      env: { PLAIN: 'plain', ORIGIN: '${API_URL}' },
      database: { engine: 'sqlite' },
    }
    const repo = sandbox().repository({ ...project(config), '.env': 'FILED=filed\nDATABASE_URL=file:shared.db' })
    await repo.harness('up')
    expect(ran(repo)).toEqual(['plain filed main file:/dev/null/no-database-here'])
  })

  test('SIGKILL half way leaves no process, and the next command starts over', async () => {
    const box = sandbox()
    const repo = box.repository(project({ setup: 'echo try >> ran.log; test -e go || sleep 600' }))
    const up = repo.harness('up')
    await eventually(() => expect(ran(repo)).toEqual(['try']))
    up.kill('SIGKILL')
    await eventually(() => expect(survivors(box)).toEqual([]))
    await repo.write({ go: '' }).json('up')
    expect(ran(repo)).toEqual(['try', 'try'])
  })

  test('a TypeScript config loads in a worktree without node_modules', async () => {
    const config = `import { type Config } from 'worktree-harness'
      export default { setup: 'touch done', services: { api: 'node server.js' } } satisfies Config`
    const worktree = sandbox().repository({ 'harness.config.ts': config, 'server.js': SERVER }).worktree('new')
    const { services } = await worktree.json('up')
    expect((await ask(services.api.url)).cwd).toBe(worktree.path)
    expect(existsSync(join(worktree.path, 'done'))).toBe(true)
  })
})

const IN_SANDBOX = { env: { SANDBOX_RUNTIME: '1' } }

test('in a sandbox, a step that is new or has failed is not taken as done', async () => {
  const config = (...setup) => ({ 'harness.config.yaml': { setup: ['mkdir -p node_modules', ...setup] } })
  const main = sandbox().repository(config())
  await main.json('setup')
  main.write(config('false'))
  for (const _ of [1, 2]) expect((await main.harness('setup', IN_SANDBOX)).stderr).toContain('false exited with code 1')
  main.write(config('npm --offline ci'))
  expect((await main.harness('setup', IN_SANDBOX)).stderr).toContain('could leave no packages installed')
})

test('a step that a sandbox took as done still runs outside', async () => {
  const main = sandbox().repository({ 'harness.config.yaml': { setup: 'touch generated' }, 'node_modules/a': '' })
  expect((await main.harness('setup', IN_SANDBOX)).stderr).toContain('taken as done')
  expect(existsSync(join(main.path, 'generated'))).toBe(false)
  await main.json('setup')
  expect(existsSync(join(main.path, 'generated'))).toBe(true)
})
