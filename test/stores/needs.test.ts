import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { loadProject } from '../../lib/config/load.ts'
import { recipeOf } from '../../lib/stores/steps/recipe.ts'
import { findWorktree } from '../../lib/worktree/worktree.ts'
import { needs } from '../support/needs.ts'
import { root } from '../support/playground.ts'
import { eventually, isAlive } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'

/** Like a real server, it notes its address and folder as it starts, and writes its data only some time after SIGTERM. */
const SERVER = `
const fs = require('fs'), dir = process.env.HARNESS_DATA_DIR + '/list'
fs.mkdirSync(dir, { recursive: true })
fs.appendFileSync(dir + '/log', 'at 127.0.0.1:' + process.env.PORT + ' in ' + dir + '\\n')
let items = fs.existsSync(dir + '/items') ? fs.readFileSync(dir + '/items', 'utf8') : ''
require('http').createServer((request, response) => {
  if (request.url === '/crash') response.on('finish', () => process.exit(3))
  response.end(items += request.url.slice(1))
}).listen(process.env.PORT, process.env.HOST)
process.on('SIGTERM', () => setTimeout(() => process.exit(process.env.FULL ?? fs.writeFileSync(dir + '/items', items)), process.env.SLOW ?? 50))`

const config = (steps, list = {}, rest = {}) => ({
  'server.cjs': SERVER,
  'input.txt': '',
  'harness.config.yaml': {
    services: { list: { run: 'exec node server.cjs', ...list } },
    seeds: { full: { needs: ['list'], steps, inputs: 'input.txt' } },
    ...rest,
  },
})
const add = (item) => `curl -sS "$LIST_URL/${item}"`
const urlOf = (stack) => stack.services.list.url
const items = async (stack, more = '') => (await fetch(`${urlOf(stack)}/${more}`)).text()
const seedNotices = ({ stderr }) => stderr.match(/^[!✗] .*seed.*/gm) ?? []
const temporary = ({ home }) => readdirSync(join(home, 'temporary'))

describe('the recipe for S3', () => {
  needs('rclone and curl', 'rclone version && curl --version')

  test('seeds two worktrees and a test run from one snapshot, and resets one', async () => {
    const recipe = readFileSync(join(root, 'docs/recipes.md'), 'utf8').split('\n## S3\n')[1]
    const [yaml, script] = Array.from(recipe.matchAll(/^```\w+\n(.*?)^```/gms), ([, block]) => block)
    const s3 = `#!/bin/sh\n${/^s3\(\).*?^\}/ms.exec(script)[0]}\nkey=$1; shift; s3 "$S3_URL/uploads/$key" "$@"`
    const one = sandbox().repository({ 'harness.config.yaml': yaml, 'seeds/uploads.sh': script, s3 })
    const other = one.worktree('other')
    const hello = async (checkout, ...args) =>
      (await checkout.harness('exec', '--', './s3', 'hello.txt', ...args)).stdout

    const ups = await Promise.all([one.harness('up'), other.harness('up')])
    expect(ups.flatMap(seedNotices)).toEqual(['! Building the snapshot of the seed populated'])
    await hello(one, '-X', 'PUT', '-H', 'content-type: text/plain', '--data-binary', 'changed')
    expect(await Promise.all([hello(one), hello(other)])).toEqual(['changed', 'hello'])
    expect((await one.harness('test', '--run', 'test "$(./s3 hello.txt)" = hello')).exitCode).toBe(0)
    await one.json('reset')
    expect(await hello(one)).toBe('hello')
  })
})

test("a server's notes are shared, and a build that fails or is killed leaves the running stack alone", async () => {
  const box = sandbox()
  const shop = box.repository(config(add('seed')))
  expect(seedNotices(await shop.harness('up'))).toEqual(['! Building the snapshot of the seed full'])
  const stack = await shop.json('status')
  expect(await items(stack, '+mine')).toBe('seed+mine')

  const failureOf = async (files) => (await shop.write(files).harness('reset')).stderr
  expect(
    await failureOf(config(`${add('crash')}; while curl -s $LIST_URL; do :; done`, { restart: 'on-failure' })),
  ).toMatch(/list (ended|exited with code 3) /)
  expect(await failureOf(config(add('x'), { env: { SLOW: 9000 }, stop: { timeout: 0.1 } }))).toContain('half written')
  expect(await failureOf(config(add('x'), { env: { FULL: 1 } }))).toContain('list exited with code 1 after the steps')

  const pidFile = join(box.dir, 'pid')
  shop.write(config(`${add('x')}; sleep 60`, { run: `echo $$ >${pidFile}; exec node server.cjs` }))
  const reset = shop.harness('reset')
  const pid = await eventually(() => {
    expect(readFileSync(pidFile, 'utf8')).toMatch(/\d\n/)
    return Number(readFileSync(pidFile, 'utf8'))
  })
  reset.kill('SIGKILL')
  await eventually(() => expect([isAlive(pid), temporary(box)]).toEqual([false, []]))
  expect(await items(stack)).toBe('seed+mine')
})

test('steps that store an address run for each stack at its own, and start over after a failure', async () => {
  const store = `${add('localhost:$LIST_PORT,')}; echo $HARNESS_STACK >$HARNESS_DATA_DIR/by`
  const step = `${store}; case $HARNESS_RUNTIME_DIR in */draft) ;; *) test -e allowed ;; esac`
  const shop = sandbox().repository({ ...config(step), '.gitignore': 'allowed' })
  expect((await shop.harness('up')).stderr).toMatch(/each stack runs them itself.*✗ The step/s)
  const stack = await shop.write({ allowed: '' }).json('up')
  expect(await items(stack)).toBe(`localhost:${new URL(urlOf(stack)).port},`)
  expect((await shop.harness('test', '--run', `test "$(${add('')})" = localhost:$LIST_PORT,`)).exitCode).toBe(0)
})

test("a path that a step knows is not taken for the server's note", async () => {
  const shop = sandbox().repository(config(add('$HARNESS_DATA_DIR')))
  const stack = await shop.json('up')
  expect(await items(stack)).toBe(join(stack.runtimeDir, 'data'))
})

test('data from before the seed is not overwritten, and a test database is not handed out as that seed', async () => {
  const box = sandbox()
  const shop = box.repository(config(add('seed'), {}, { seeds: undefined }))
  const stack = await shop.json('up')
  await items(stack, 'mine')
  shop.write(config(`test -n "$DATABASE_PATH" && ${add('seed')}`, {}, { database: { engine: 'sqlite' } }))
  expect((await shop.harness('up')).stderr).toContain('already have data, which the seed full would overwrite')
  expect(await items(stack)).toBe('mine')
  expect(existsSync(join(box.home, 'snapshots'))).toBe(false)
  const { stdout, stderr } = await shop.harness('db', { input: '' })
  expect(stdout + stderr).toContain("keeps data in list, which a test database can't run or reset")
})

test("a needed service's definition and code are in the key, and a stock server has no code", async () => {
  const shop = sandbox().repository({ 'seed.js': '', ...config('seed.js') })
  const keyWith = async (list, files = {}) => {
    shop.write({ ...config('seed.js', list), ...files })
    const project = await loadProject(findWorktree(shop.path))
    return (await recipeOf({ project, seed: project.seeds[0], inherited: () => ({}) })).key
  }
  const changes = async (list, file) =>
    (await keyWith(list, { [file]: '1' })) !== (await keyWith(list, { [file]: '22' }))
  expect(await keyWith({ env: { A: 1 } })).not.toBe(await keyWith({ env: { A: 2 } }))
  expect(await changes({ run: 'node api.js' }, 'api.js')).toBe(true)
  expect(await changes({ run: 'uvicorn app:main' }, 'app.py')).toBe(true)
  expect(await changes({ run: 'uvicorn app:main', inputs: '*.py' }, 'api.js')).toBe(false)
  expect(await changes({ run: 'mongod -f mongo.conf' }, 'mongo.conf')).toBe(true)
  expect(await changes({ run: 'mongod -f mongo.conf' }, 'app.py')).toBe(false)
})

test.each([
  [config('true', { run: undefined, compose: 'list', containerPort: 80 }), 'leads to the container list'],
  [config('true', { stop: { signal: 'SIGKILL' } }), 'half written'],
  [config('true', {}, { services: {} }), 'names list, which is not a service'],
  [config([]), 'has no command or script'],
])('the config is refused: %#', async (files, message) => {
  await expect(loadProject(findWorktree(sandbox().repository(files).path))).rejects.toThrow(message)
})
