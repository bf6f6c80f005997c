import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

test("precedence runs from envFile through inherited, computed and env to the service's own", async () => {
  const main = sandbox().repository({
    ...project({
      envFile: ['.env', '.env.missing', '.env.local'],
      env: { C: 'env', D: 'env', GONE: null, ORIGIN: '${API_BROWSER_URL}' },
      services: { api: { run: 'node server.js', env: { D: '${D}, then own on ${PORT}' } } },
    }),
    '.env':
      '\uFEFFexport A=first\r\nB=file\r\n  # a comment\r\nC=file\r\nGONE=file\r\nAPI_URL=http://localhost:3000\r\nKEY="one\r\ntwo"\r\n',
    '.env.local': 'A=second\n',
  })
  const up = await main.harness('up', '--json', {
    env: { B: 'inherited', C: 'inherited', API_PORT: '1', BROWSER: undefined },
  })
  const { url, port, browserUrl } = JSON.parse(up.stdout).services.api
  const { env } = await ask(url)
  expect(env).toMatchObject({ A: 'second', B: 'inherited', C: 'env', D: `env, then own on ${port}`, KEY: 'one\ntwo' })
  expect(env).toMatchObject({
    API_URL: url,
    API_PORT: String(port),
    ORIGIN: browserUrl,
    HOST: '127.0.0.1',
    BROWSER: 'none',
  })
  expect(env.GONE).toBeUndefined()
  expect(env.PATH.split(':')[0]).toBe(`${main.path}/node_modules/.bin`)
})

test("env gives a shell the values as text, and replaces another stack's", async () => {
  const box = sandbox()
  const hostile = `it's "$(touch pwned)" \`x\`\nnext`
  const first = box.repository(project({ env: { ONLY_FIRST: hostile } }), 'first')
  const second = box.repository(project(), 'second')
  expect(await first.harness('env')).toMatchObject({ exitCode: 1, stdout: '' })
  await first.json('up')
  const harness = `node ${box.bin}`
  const script = `eval "$(${harness} env)"; printf '%s|' "$ONLY_FIRST"; cd ${second.path}; ${harness} up >/dev/null
    eval "$(${harness} env)"; printf '%s|%s' "\${ONLY_FIRST-unset}" "$API_URL"`
  const { stdout } = await first.run('sh', ['-c', script])
  const { url } = (await second.json('status')).services.api
  expect(stdout).toBe(`${hostile}|unset|${url}`)
  expect((await ask(url)).env.ONLY_FIRST).toBeUndefined()
})

test('exec brings the stack up, passes its arguments and exit code on, and adds no mark', async () => {
  const main = sandbox().repository(project())
  const script = 'echo "$API_URL|$1|${HARNESS_MARK-none}"; exit 7'
  const { exitCode, stdout } = await main.harness('exec', '--', 'sh', '-c', script, 'sh', '--json $x', {
    env: { HARNESS_MARK: undefined },
  })
  expect([exitCode, stdout]).toEqual([7, `${(await main.json('status')).services.api.url}|--json $x|none`])
  expect(await main.harness('exec', 'no-such-program')).toMatchObject({ exitCode: 127 })
  expect(await main.harness('exec', 'sh', '-c', 'kill -TERM $$')).toMatchObject({ exitCode: 143 })
})

test("a suite's mode reaches its tests", async () => {
  const test = { run: 'echo $HARNESS_MODE > seen', mode: 'other' }
  const main = sandbox().repository(project({ modes: { other: {} }, test }))
  await main.json('test')
  expect(readFileSync(`${main.path}/seen`, 'utf8')).toBe('other\n')
})

test("env inside a test run gives that run's database, not the worktree's", async () => {
  const box = sandbox()
  const test = `eval "$(node ${box.bin} env)"; printf %s "$DATABASE_URL" > seen`
  const main = box.repository(project({ database: { engine: 'sqlite' }, test }))
  await main.json('up')
  await main.json('test')
  expect(readFileSync(`${main.path}/seen`, 'utf8')).toContain(`file:${box.home}/temporary/`)
})

test("what one worktree put on PATH doesn't reach another", async () => {
  const box = sandbox()
  const main = box.repository(project({ env: { PATH: '${HARNESS_DATA_DIR}/bin:${PATH}' } }))
  const fix = main.worktree('fix')
  const { stdout } = await main.harness('exec', 'sh', '-c', `cd ${fix.path}; node ${box.bin} exec printenv PATH`)
  expect(stdout).toBe(
    `${fix.path}/node_modules/.bin:${(await fix.json('env')).HARNESS_DATA_DIR}/bin:${process.env.PATH}`,
  )
})

test('the secret differs between worktrees and outlives a restart, and host overrides the browser host', async () => {
  const main = sandbox().repository(project({ host: '${HARNESS_WORKTREE}.shop.test' }))
  const secretOf = async (checkout) => (await ask((await checkout.json('up')).services.api.url)).env.HARNESS_SECRET
  const secret = await secretOf(main)
  await main.json('down')
  expect(await secretOf(main)).toBe(secret)
  expect(await secretOf(main.worktree('fix'))).not.toBe(secret)
  expect((await main.json('env')).HARNESS_HOST).toBe('main.shop.test')
})
