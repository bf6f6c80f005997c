import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { installPacked } from '../support/packed.ts'
import { eventually, isAlive, killIfAlive, survivors } from '../support/processes.ts'
import { needsSandboxes, sandboxedProject, USERS } from '../support/sandboxes.ts'
import { ask, project } from '../support/services.ts'

const UNIT = `const { test } = require('node:test')
test('adds', () => {})
test('subtracts', () => require('node:assert').ok(!require('node:fs').existsSync('broken')))`

const NO_CONFIG = { 'unit.test.js': UNIT, 'package.json': { scripts: { test: 'node --test' } } }

const FETCH = `fetch(process.env.API_URL).then((r) => r.json()).then(({ pid }) => console.log('api is ' + pid))`
const QUERY = 'psql -XAtc "SELECT body FROM notes" "$DATABASE_URL"'
const SEED = "CREATE TABLE notes (body text); INSERT INTO notes VALUES ('seeded');"
const withPostgres = (config) => ({
  ...project({ database: { engine: 'postgres' }, seeds: { dev: 'seed.sql' }, ...config }),
  'seed.sql': SEED,
  'fetch.js': FETCH,
})
const REMEDY = /Ask the user to approve running this command outside the sandbox/

needsSandboxes()

let installed
let packageDir
beforeAll(async () => {
  installed = mkdtempSync('/var/tmp/harness-installed-')
  chmodSync(installed, 0o755)
  packageDir = await installPacked(installed)
})
afterAll(() => rmSync(installed, { recursive: true, force: true }))

describe.each(USERS)('as %s', (user) => {
  test.each(['codex', 'srt'])('%s: a test with no config is green or red, with its counts', async (where) => {
    const { main, box, harness, json } = sandboxedProject(packageDir, user, NO_CONFIG)
    expect(await harness(where, 'test')).toMatchObject({
      exitCode: 0,
      all: expect.stringMatching(/^✓ 2 passed in \S+$/),
    })

    main.write({ broken: '' })
    const red = await json(where, 'test')
    expect(red).toMatchObject({ verdict: 'failed', passed: 1, failed: 1, hint: null })
    expect(readFileSync(red.log, 'utf8')).toContain('subtracts')
    expect(await json(where, 'test', '--last')).toMatchObject({ verdict: 'failed', failed: 1 })
    expect([readdirSync(box.home), survivors(box)]).toEqual([[], []])
  })

  test('codex: SQLite works, set-up from outside counts, and a server is refused with the remedy', async () => {
    const { main, harness } = sandboxedProject(packageDir, user, {
      ...project({
        setup: 'echo ran >> setups',
        database: { engine: 'sqlite' },
        seeds: { dev: 'seed.sql' },
        test: 'grep -q seeded "$DATABASE_PATH"',
        suites: { e2e: { run: 'true', stack: 'fresh' } },
      }),
      'seed.sql': SEED,
    })
    await harness('outside', 'setup')
    expect(await harness('codex', 'test')).toMatchObject({ exitCode: 0 })
    expect(readFileSync(join(main.path, 'setups'), 'utf8')).toBe('ran\n')

    for (const command of [['test', '--suite', 'e2e'], ['exec', 'true'], ['up']]) {
      const { exitCode, stderr } = await harness('codex', ...command)
      expect([exitCode, stderr]).toEqual([1, expect.stringContaining("Codex's sandbox")])
      expect(stderr).toMatch(REMEDY)
    }
    expect((await harness('codex', 'doctor')).stdout).toMatch(
      /! This command runs in Codex's sandbox: nothing can listen/,
    )
  })

  // sandbox-runtime leaves root no way to become another user, which Postgres needs.
  const allowsPostgres = ['codex with a network', ...(user === 'root' ? [] : ['srt'])]

  test.each(allowsPostgres)('%s: test and exec get a stack for their length', async (where) => {
    const files = withPostgres({ test: { run: `node fetch.js && ${QUERY} | grep seeded`, stack: 'fresh' } })
    const { box, harness, json } = sandboxedProject(packageDir, user, files)
    expect(await harness(where, 'test')).toMatchObject({ exitCode: 0 })
    const exec = await harness(where, 'exec', 'sh', '-c', `node fetch.js; node ${box.bin} exec node fetch.js; ${QUERY}`)
    expect(exec.stdout).toMatch(/^(api is \d+\n)\1seeded$/)
    expect(exec.stderr).toContain('a fresh copy of the seed')

    expect((await json(where, 'up')).error).toMatchObject({ code: 'sandbox', hint: expect.stringMatching(REMEDY) })
    expect(survivors(box)).toEqual([])
    expect((await json('outside', 'up')).state).toBe('ready')
  })

  test.each(allowsPostgres)("%s: Postgres has no segment that the sandbox's end would strand", async (where) => {
    const script = `pid=$(psql -XAtc "SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 1)" "$DATABASE_URL")
      key=$(psql -XAtc "SELECT split_part(pg_read_file('postmaster.pid'), chr(10), 7)" "$DATABASE_URL" | awk '{ print $1 }')
      test -n "$key" && ! awk -v key=$key -v pid=$pid '$1 == key && $5 == pid' /proc/sysvipc/shm | grep .`
    const { harness } = sandboxedProject(packageDir, user, { ...withPostgres({ test: 'sh check' }), check: script })
    expect(await harness(where, 'test')).toMatchObject({ exitCode: 0 })
  })

  test('a stack that was started outside is reported truly, and survives every command', async () => {
    const files = withPostgres({ test: { run: 'node fetch.js', stack: 'worktree' } })
    const { harness, json } = sandboxedProject(packageDir, user, files)
    const stack = await json('outside', 'up')
    const { pid } = await ask(stack.services.api.url)
    await harness('outside', 'exec', 'sh', '-c', 'psql -c "UPDATE notes SET body = \'mine\'" "$DATABASE_URL"')

    for (const where of ['codex', 'srt with a writable home']) {
      const status = await harness(where, 'status', '--json')
      expect(JSON.parse(status.stdout)).toEqual({ ...stack, reachable: false })
      expect(status.stderr).toMatch(/can't be reached from/)
      const refusals = [
        ['up'],
        ['reset'],
        ['checkpoint', 'one'],
        ['down', '--force', '--purge'],
        ['exec', 'true'],
        ['test'],
      ]
      // One at a time: two runs of sandbox-runtime in one folder remove each other's mount points.
      for (const words of refusals) {
        const { exitCode, all } = await harness(where, ...words)
        expect([exitCode, all]).toEqual([1, expect.stringMatching(REMEDY)])
        expect(all).not.toContain('--force')
      }
      expect((await json(where, 'sweep', '--all', '--global', '--purge')).swept[0]).toMatchObject({ action: 'left' })
    }
    const [env, ports, logs] = await Promise.all(['env', 'ports', 'logs'].map((name) => harness('codex', name)))
    expect([env.stdout, ports.stdout, logs.stdout]).toEqual(
      [stack.services.api.url, String(stack.services.api.port), 'listening'].map((text) =>
        expect.stringContaining(text),
      ),
    )
    expect(env.stderr).toMatch(/can't be reached from Codex's sandbox/)

    const exec = await harness('codex with a network', 'exec', 'sh', '-c', `node fetch.js; ${QUERY}`)
    expect(exec.all).toBe(`api is ${pid}\nmine`)
    expect(await json('codex with a network', 'status')).toEqual(stack)
    expect([isAlive(pid), await json('outside', 'status')]).toEqual([true, stack])
  })
})

if (USERS.includes('root')) {
  test('srt: root gets a stack, and is refused Postgres with the remedy', async () => {
    const config = { test: { run: 'node fetch.js', stack: 'fresh' } }
    const { box, main, json } = sandboxedProject(packageDir, 'root', { ...project(config), 'fetch.js': FETCH })
    expect(await json('srt', 'test')).toMatchObject({ verdict: 'passed' })

    main.write(withPostgres(config))
    expect((await json('srt', 'test')).error).toMatchObject({
      code: 'sandbox',
      message: expect.stringContaining('Postgres refuses to run as root'),
      hint: expect.stringMatching(REMEDY),
    })
    expect(survivors(box)).toEqual([])
  })
}

describe('srt: a kill during initdb strands no segment', () => {
  const keyOf = (id) => new RegExp(`^ *(\\S+) +${id} `, 'm').exec(readFileSync('/proc/sysvipc/shm', 'utf8'))?.[1]

  /** Kills the sandbox while initdb's longest backend has a segment whose key `isWanted`. Returns the segment's id. */
  async function killDuringInitdb({ box, run, temporary }, isWanted, path = '') {
    const running = run('srt', ['env', `PATH=${path}${process.env.PATH}`, process.execPath, box.bin, 'test'])
    const id = await eventually(() => {
      const [lock] = globSync('**/postmaster.pid', { cwd: temporary, absolute: true, dot: true })
      const segment = readFileSync(lock, 'utf8').split('\n')[6].trim().split(/ +/)[1]
      expect(survivors(box).some(({ command }) => command.includes('postgres --single'))).toBe(true)
      expect(isWanted(keyOf(segment))).toBe(true)
      return segment
    }, 30)
    for (const { pid, command } of survivors(box)) if (/^\S*bwrap /.test(command)) killIfAlive(pid)
    await running
    await eventually(() => expect(survivors(box)).toEqual([]))
    return id
  }

  test('it ends with its backend', async () => {
    const sandboxed = sandboxedProject(packageDir, USERS.at(-1), withPostgres({ test: 'true' }))
    expect(keyOf(await killDuringInitdb(sandboxed, (key) => key === '0'))).toBeUndefined()
  })

  test('one that was not yet marked is freed by a sweep outside, which deletes its cluster too', async () => {
    const files = { ...withPostgres({ test: 'true' }), 'late/ipcrm': '#!/bin/sh' }
    const sandboxed = sandboxedProject(packageDir, USERS.at(-1), files)
    const id = await killDuringInitdb(sandboxed, Boolean, `${sandboxed.main.path}/late:`)
    expect(keyOf(id)).toBeDefined()
    const clusters = () => globSync('*/temporary/**/PG_VERSION', { cwd: sandboxed.temporary })
    expect(clusters()).not.toEqual([])
    expect((await sandboxed.json('outside', 'sweep')).swept).toMatchObject([{ action: 'cleaned' }])
    expect([keyOf(id), clusters()]).toEqual([undefined, []])
    expect((await sandboxed.json('outside', 'sweep')).swept).toEqual([])
  })
})

test("installed packages count as set up in a sandbox, and aren't put at risk there", async () => {
  const setup = { run: 'rm -rf node_modules; exit 1', inputs: ['package-lock.json'] }
  const files = { 'harness.config.yaml': { setup, test: 'test -e node_modules/kept' }, 'package-lock.json': '1' }
  const { main, harness } = sandboxedProject(packageDir, USERS[0], files)
  main.write({ 'node_modules/kept': '' })
  expect(await harness('codex', 'test')).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('taken as done'),
  })
  expect(await harness('codex', 'test')).toMatchObject({ exitCode: 0, stderr: '' })

  main.write({ 'package-lock.json': '2' })
  expect((await harness('codex', 'test')).stderr).toMatch(/is due.*approve running harness setup outside/s)
  expect(readdirSync(join(main.path, 'node_modules'))).toEqual(['kept'])
})

test('a test that the sandbox kept from listening is red, with the remedy', async () => {
  const listens = `require('node:http').createServer().listen(0).unref().address().port`
  const { json } = sandboxedProject(packageDir, USERS[0], { ...NO_CONFIG, 'unit.test.js': listens })
  expect(await json('codex', 'test')).toMatchObject({ verdict: 'failed', hint: expect.stringMatching(REMEDY) })
})

test('srt: a verdict from outside still stands, whatever the sandbox mounts and with no TMPDIR', async () => {
  const { box, harness, run } = sandboxedProject(packageDir, USERS[0], NO_CONFIG)
  await harness('outside', 'test')
  const last = await run('srt', ['env', 'TMPDIR=/missing', process.execPath, box.bin, 'test', '--last'])
  expect(last).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('2 passed') })
})

test("a global purge outside deletes what the sandboxes' runs kept", async () => {
  const { harness, temporary } = sandboxedProject(packageDir, USERS[0], NO_CONFIG)
  const substitutes = () => readdirSync(temporary).filter((name) => name.startsWith('harness-'))
  await harness('codex', 'test')
  await harness('outside', 'sweep', '--all')
  expect(substitutes()).toHaveLength(1)
  await harness('outside', 'sweep', '--all', '--global', '--purge')
  expect(substitutes()).toEqual([])
})

test('a purge inside deletes only what sandboxed runs kept, and says so', async () => {
  const files = { 'harness.config.yaml': { database: { engine: 'sqlite', migrate: 'seed.sql' }, test: 'true' } }
  const { harness, json } = sandboxedProject(packageDir, USERS[0], { ...files, 'seed.sql': SEED })
  await harness('codex', 'test')
  const { swept } = await json('codex', 'sweep', '--all', '--purge')
  expect(swept.map(({ action, name }) => `${action} ${name}`)).toEqual([
    'removed the sandboxed test logs of shop/main',
    "removed the sandboxed runs' snapshots",
  ])
})

test('Codex reads the rules that --outside-sandbox writes as they are meant', async () => {
  const { harness, run } = sandboxedProject(packageDir, USERS[0], NO_CONFIG)
  await harness('outside', 'init', '--agent', 'codex', '--outside-sandbox')
  const decision = async (line) => {
    const check = ['codex', 'execpolicy', 'check', '--rules', '.codex/rules/harness.rules', ...line.split(' ')]
    return JSON.parse((await run('outside', check)).stdout).decision
  }
  const lines = ['bin/harness up', './bin/test a.js', 'bin/harness approve --yes', 'npm test']
  expect(await Promise.all(lines.map(decision))).toEqual(['allow', 'allow', 'prompt', undefined])
})
