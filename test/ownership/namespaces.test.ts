import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { eventually, isAlive, killKeepers, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { bubblewrap, needsBubblewrap } from '../support/sandboxes.ts'
import { project } from '../support/services.ts'

needsBubblewrap()

/** A checkout whose `inside` runs harness in a pid namespace that ends with the command. */
function boxed(files) {
  const box = sandbox()
  const main = box.repository(files)
  const inside = (...args) => main.run('bwrap', [...bubblewrap(box), process.execPath, box.bin, ...args], { all: true })
  return { box, main, inside }
}

const COUNTING = { api: 'echo start >> "$HARNESS_DATA_DIR/starts"; exec node server.js' }
const starts = ({ runtimeDir }) => readFileSync(join(runtimeDir, 'data/starts'), 'utf8').split('\n').length - 1

test("up is refused, and exec runs the worktree's own stack for its length", async () => {
  const { box, main, inside } = boxed(project({ services: COUNTING }))
  expect(await inside('up')).toMatchObject({ exitCode: 1, all: expect.stringContaining('would end with this command') })
  for (const _ of [1, 2]) expect(await inside('exec', 'true')).toMatchObject({ exitCode: 0 })
  expect(survivors(box)).toEqual([])
  expect(starts(await main.json('up'))).toBe(3)
})

test("an exec's stack lasts for a second exec that has begun to use it", async () => {
  const { box, main, inside } = boxed(project())
  const has = (file) => eventually(() => expect(existsSync(join(main.path, file))).toBe(true))
  const awaiting = (file) => `until [ -e ${file} ]; do sleep 0.05; done`
  const first = inside('exec', 'sh', '-c', `touch first; ${awaiting('second')}; touch first-ends`)
  await has('first')
  // Only a wait can show that the stack isn't on its way down.
  const ask = `node -e 'fetch(process.env.API_URL).then(({ status }) => console.log(status))'`
  const second = await inside('exec', 'sh', '-c', `touch second; ${awaiting('first-ends')}; sleep 1; ${ask}`)
  expect([second.all, (await first).exitCode, survivors(box)]).toEqual(['200', 0, []])
})

test('two execs that start together share one stack', async () => {
  const { main, inside } = boxed(project({ services: { api: `sleep 0.5; ${COUNTING.api}` } }))
  const meet = (own, other) => inside('exec', 'sh', '-c', `touch ${own}; until [ -e ${other} ]; do sleep 0.05; done`)
  expect((await Promise.all([meet('a', 'b'), meet('b', 'a')])).map(({ all }) => all)).toEqual(['', ''])
  expect(starts(await main.json('status'))).toBe(1)
})

test('a stack that died with its namespace is no obstacle, inside or out', async () => {
  const { main, inside } = boxed(project())
  for (const next of [() => inside('exec', 'true'), () => main.harness('up')]) {
    const attached = inside('up', '--attach')
    await eventually(async () => expect((await main.json('status')).state).toBe('ready'))
    expect((await main.harness('down', '--force')).stderr).toMatch(/runs in another container or sandbox/)
    attached.kill('SIGKILL')
    await attached
    expect(await next()).toMatchObject({ exitCode: 0 })
  }
})

test("a dead supervisor's services keep a second start off their data, until a command that can end them", async () => {
  const { main, inside } = boxed(project({ services: COUNTING }))
  const stack = await main.json('up')
  await killKeepers(stack.supervisorPid)

  for (const words of [
    ['down', '--force'],
    ['exec', 'true'],
    ['down', '--purge'],
  ]) {
    const { exitCode, all } = await inside(...words)
    expect([exitCode, all]).toEqual([1, expect.stringContaining('has left processes that run outside')])
  }
  rmSync(join(stack.runtimeDir, '../../owner.json'))
  expect((await inside('exec', 'true')).all).toContain('An earlier start of this stack is still running')
  expect([isAlive(stack.services.api.pid), starts(stack)]).toEqual([true, 1])

  await main.json('up')
  expect([isAlive(stack.services.api.pid), starts(stack)]).toEqual([false, 2])
})

test('a run that is killed with its namespace while it builds a snapshot holds nothing up', async () => {
  const migrate = 'test -e started || { touch started; sleep 600; }'
  const { box, main, inside } = boxed(project({ database: { engine: 'sqlite', migrate, inputs: ['server.js'] } }))
  const run = inside('test', '--run', 'true')
  await eventually(() => expect(existsSync(join(main.path, 'started'))).toBe(true))
  run.kill('SIGKILL')
  await run

  expect(await main.harness('test', '--run', 'true', { timeout: 30_000 })).toMatchObject({ exitCode: 0 })
  expect(readdirSync(join(box.home, 'temporary'))).toEqual([])
})

test("where /proc is another namespace's, its pids are never taken for ours", async () => {
  const { box, main } = boxed(project({ test: { run: 'sleep 600 & true', stack: 'fresh' } }))
  const script = `sleep 600 & node ${box.bin} test; tested=$?; kill $! && exit $tested`
  const unshare = ['--pid', '--fork', ...(process.getuid() === 0 ? [] : ['--map-current-user'])]
  const { exitCode, stdout } = await main.run('unshare', [...unshare, 'bash', '-c', script])
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining('leaked')])
  expect(readdirSync(join(box.home, 'temporary'))).toEqual([])
})

test("up is refused in a pid namespace that couldn't mount a /proc of its own", async () => {
  const { box, main } = boxed(project())
  const flags = ['--ro-bind', '/', '/', '--dev', '/dev', '--bind', box.dir, box.dir, '--unshare-pid']
  const { exitCode, stderr } = await main.run('bwrap', [...flags, '--die-with-parent', process.execPath, box.bin, 'up'])
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('would end with this command')])
})

test("as a container's first process, it runs set-up though packages are installed", async () => {
  const { box, main } = boxed({ 'harness.config.yaml': { setup: 'touch generated' }, 'node_modules/a': '' })
  await main.run('bwrap', [...bubblewrap(box), '--as-pid-1', process.execPath, box.bin, 'setup'])
  expect(existsSync(join(main.path, 'generated'))).toBe(true)
})

test("Codex's variable, which an approved command has too, is a sandbox only for a process that is confined", async () => {
  const { box, main } = boxed(project())
  const env = { CODEX_SANDBOX_NETWORK_DISABLED: '1' }
  const confined = await main.run('bwrap', ['--dev-bind', '/', '/', process.execPath, box.bin, 'up'], { env })
  expect(confined.stderr).toContain("starts in Codex's sandbox would end")
  expect(await main.harness('up', { env })).toMatchObject({ exitCode: 0 })
})

test("--force doesn't declare dead a supervisor on another machine that answers", async () => {
  const { main } = boxed(project())
  const { runtimeDir, supervisorPid } = await main.json('up')
  const file = join(runtimeDir, '../../owner.json')
  const owner = readFileSync(file, 'utf8')
  const far = { machine: 'other', boot: 'other', host: 'laptop', lifeline: 'out-of-sight' }
  writeFileSync(file, JSON.stringify({ ...JSON.parse(owner), ...far }))

  expect((await main.harness('down', '--force')).stderr).toContain('runs on another machine (laptop)')
  writeFileSync(file, owner)
  expect(await main.json('status')).toMatchObject({ state: 'ready', supervisorPid })
})
