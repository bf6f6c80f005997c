import { execFileSync } from 'node:child_process'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { copyRuntimeDir } from '../../lib/stack/checkpoints/files.ts'
import { checkpointsOf, requireFitName, surplusOf } from '../../lib/stack/checkpoints/saved.ts'
import { settleSwap } from '../../lib/stack/checkpoints/swap.ts'
import { hasLostItsData, lifetimeOf, savedDir } from '../../lib/ownership/folders.ts'
import { bodies, column, dataSandbox, notes } from '../stores/support.ts'
import { eventually } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project, SERVER } from '../support/services.ts'

const fileOf = ({ runtimeDir }) => join(runtimeDir, 'data/work')
const workIn = (stack) => (fs.existsSync(fileOf(stack)) ? fs.readFileSync(fileOf(stack), 'utf8') : 'nothing')

test('no reset or undo loses what it replaces', async () => {
  const box = sandbox()
  const main = box.repository(
    project({
      services: { job: { run: 'test ! -e broken', ready: { exit: 0 } } },
      seeds: { good: null, bad: 'false' },
    }),
  )
  fs.writeFileSync(fileOf(await main.json('up')), 'afternoon')
  expect((await main.write({ broken: '' }).harness('reset')).stderr).toContain('The data from before is kept')
  fs.rmSync(join(main.path, 'broken'))
  const first = await main.json('reset')
  expect([workIn(first), first.replaced]).toEqual(['nothing', 'replaced-1'])
  fs.writeFileSync(fileOf(first), 'evening')

  expect((await main.harness('reset', 'bad')).exitCode).toBe(1)
  expect(await main.json('reset', '--undo')).toMatchObject({ replaced: null })
  expect(workIn(first)).toBe('evening')
  expect(await main.json('reset', '--undo')).toMatchObject({ replaced: 'replaced-3' })
  expect(workIn(first)).toBe('afternoon')
  const completed = await main.harness('completion', 'bash', '--words', 'harness\nreset\n--to\nreplaced-3')
  expect(workIn(await main.json('reset', '--to', completed.stdout))).toBe('evening')
  expect(await main.json('checkpoint')).toMatchObject({
    checkpoints: [{ name: 'replaced-4', kind: 'replaced' }, { name: 'replaced-2' }],
  })
})

test("a checkpoint and another worktree's copy are whole, migrated forward, and lead back to nothing", async () => {
  const main = dataSandbox().repository({
    ...notes({ engine: 'postgres' }, { services: { api: 'node server.js' } }),
    'server.js': SERVER,
  })
  const theirs = await main.json('up')
  const mine = theirs.services.api.url
  await column(theirs.databaseUrl, `INSERT INTO notes VALUES (3, '${mine}')`)
  fs.writeFileSync(fileOf(theirs), 'upload')
  fs.symlinkSync(fileOf(theirs), join(theirs.runtimeDir, 'data/link'))
  await main.json('checkpoint', 'good')

  const other = main.worktree('other').write({ 'migrations/2.sql': "INSERT INTO notes VALUES (4, 'migrated');" })
  const { stdout, stderr } = await other.harness('reset', '--from', 'main', '--json')
  const ours = JSON.parse(stdout)
  expect(stderr.match(/The copy's .*\./g)).toEqual([`The copy's database holds ${new URL(mine).host}.`])
  expect(await bodies(ours.databaseUrl)).toEqual(['one', 'two', mine, 'migrated'])
  expect(fs.readlinkSync(join(ours.runtimeDir, 'data/link'))).toBe(fileOf(ours))
  const withTheirPassword = Object.assign(new URL(ours.databaseUrl), { password: new URL(theirs.databaseUrl).password })
  await expect(bodies(withTheirPassword.href)).rejects.toThrow('password authentication failed')
  expect(fs.readFileSync(join(ours.runtimeDir, 'harness-database.json'), 'utf8')).not.toContain(
    withTheirPassword.password,
  )
  expect((await ask(theirs.services.api.url)).env.DATABASE_URL).toBe(theirs.databaseUrl)

  await column(theirs.databaseUrl, 'DELETE FROM notes')
  fs.rmSync(fileOf(theirs))
  const restored = await main.json('reset', '--to', 'good')
  expect([workIn(restored), ...(await bodies(restored.databaseUrl))]).toEqual(['upload', 'one', 'two', mine])
})

test('a stack that was stopped for a copy starts again when the command is killed', async () => {
  const slowToStop = 'trap "touch stopping; until [ -e go ]; do sleep 0.02; done; exit" TERM; node server.js & wait'
  const main = sandbox().repository(project({ services: { api: slowToStop } }))
  const { services, runtimeDir } = await main.json('up')
  const command = main.harness('checkpoint', 'cut')
  await eventually(() => fs.statSync(join(main.path, 'stopping')))
  command.kill('SIGKILL')
  await command
  expect(await main.json('status')).toMatchObject({ state: 'starting' })
  main.write({ go: '' })
  await eventually(() => ask(services.api.url))
  await eventually(() => expect(fs.readdirSync(join(dirname(runtimeDir), '.saved/local'))).toEqual([]))
})

test.each([
  ['before its second rename', ['outgoing'], []],
  ['after it', ['outgoing', '../../local'], ['replaced-1']],
])('a swap that was killed %s loses nothing', (_, folders, saved) => {
  const { dir } = sandbox()
  for (const folder of folders) fs.mkdirSync(join(savedDir(dir, 'local'), folder, 'data'), { recursive: true })
  settleSwap(dir, 'local')
  expect(fs.readdirSync(join(dir, 'modes/local'))).toEqual(['data'])
  expect(checkpointsOf(dir, 'local').map(({ name }) => name)).toEqual(saved)
})

test('new data beside saved data never has its id', () => {
  const { dir } = sandbox()
  // What a purge could not release is not the next data's.
  expect([undefined, 'ab'].map((data) => hasLostItsData(dir, { mode: 'local', data }))).toEqual([false, true])
  fs.mkdirSync(join(savedDir(dir, 'local'), '1.0/data'), { recursive: true })
  settleSwap(dir, 'local')
  expect(lifetimeOf('local', join(dir, 'modes/local')).data).toMatch(/^[\da-f]{16}$/)
})

test("a run of resets keeps five, and among them the afternoon's work", () => {
  const hour = 3_600_000
  const saved = (name, age, used, kind = 'replaced') => ({
    name,
    kind,
    path: name,
    savedAt: Date.now() - age * hour,
    used,
  })
  const madeAt = ({ savedAt, used }) => savedAt - used * hour
  let kept = [
    saved('afternoon', 0, 4),
    ...[24, 48, 72, 96].map((age) => saved('day', age, 24)),
    saved('own', 99, 0, 'named'),
  ]
  for (let round = 0; round < 50; round++) {
    kept.unshift(saved('brief', 0, 0.01))
    const surplus = surplusOf(kept, 5, madeAt)
    kept = kept.filter((one) => !surplus.includes(one))
  }
  expect(kept.map(({ name }) => name)).toEqual(['brief', 'brief', 'afternoon', 'day', 'day', 'own'])
  const scarce = [saved('brief', 0, 0.01), saved('afternoon', 0, 3), saved('month', 24, 720)]
  expect(surplusOf(scarce, 2, madeAt)).toEqual([scarce[2]])
})

test.each(['', '..', 'a/b', '-f', '.x', 'a b', 'a\n', 'replaced-1', 'x'.repeat(65)])('%j is no name', (name) => {
  expect(() => requireFitName(name)).toThrow("can't be a checkpoint's name")
})

test('a copy keeps modes and times, leaves out what only a process can use, and notices a writer', () => {
  const { dir } = sandbox()
  const script = `mkdir from to again; cd from; mkdir sealed; echo 1 > sealed/yarn.lock; echo 12 > server.pid; mkfifo pipe
    ln -s sealed link; touch -t 200101010000 sealed/yarn.lock; chmod 640 sealed/yarn.lock; chmod 750 sealed`
  execFileSync('sh', ['-ec', script], { cwd: dir })
  copyRuntimeDir(join(dir, 'from'), join(dir, 'to'), (target) => target)
  expect(fs.readdirSync(join(dir, 'to'))).toEqual(['link', 'sealed'])
  const facts = (path) => (({ mode, mtime }) => [mode, mtime])(fs.statSync(join(dir, path)))
  for (const path of ['sealed', 'sealed/yarn.lock']) expect(facts(`to/${path}`)).toEqual(facts(`from/${path}`))

  const write = (target) => (fs.appendFileSync(join(dir, 'from/sealed/yarn.lock'), '2'), target)
  expect(() => copyRuntimeDir(join(dir, 'from'), join(dir, 'again'), write)).toThrow(
    'changed while it was being copied',
  )
})
