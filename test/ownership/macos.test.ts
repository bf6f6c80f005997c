import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { spawn } from 'node:child_process'
import { postmaster, segmentsOf } from '../stores/support.ts'
import { useMacTools } from '../support/macos.ts'
import { needs } from '../support/needs.ts'
import { eventually, isAlive, killIfAlive, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

needs("Linux's ps and lsof, behind the stand-ins for Apple's", 'test -d /proc/self && command -v lsof')

function mac(files) {
  const box = sandbox()
  return { box, tools: useMacTools(box), main: box.repository(files) }
}

test('status, env and ports run neither ps nor lsof', async () => {
  const { main, tools } = mac(project())
  await main.json('up')
  const own = useMacTools({ dir: main.path, env: {} })
  const options = { env: { HARNESS_PS_TOOLS: own.dir } }
  const calls = await own.callsDuring(async () => {
    for (const command of ['status', 'env', 'ports']) expect((await main.harness(command, options)).exitCode).toBe(0)
  })
  expect(calls).toEqual([])
  expect(await tools.callsDuring(() => main.json('down'))).not.toEqual([])
})

test("tools that fail during one project's test run leave another's stack alone, and the run still ends its own", async () => {
  const { box, main } = mac(project())
  const stack = await main.json('up')
  const broken = useMacTools(box, 'broken')
  for (const tool of ['ps', 'lsof', 'sysctl', 'ioreg']) broken.fail(tool)

  const other = box.repository({}, 'other')
  const { exitCode } = await other.harness('test', '--run', 'sleep 600 & echo $! > pid')
  expect([exitCode, isAlive(Number(readFileSync(join(other.path, 'pid'), 'utf8')))]).toEqual([0, false])
  expect((await other.json('sweep')).swept).toEqual([])
  expect(await main.json('status')).toEqual(stack)
})

test('a stack starts and stops where ps and lsof never answer', async () => {
  const { box, main, tools } = mac(project())
  for (const tool of ['ps', 'lsof']) tools.fail(tool)
  const { services } = await main.json('up')
  await main.json('down')
  expect(isAlive(services.api.pid)).toBe(false)
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test("an lsof that hangs doesn't stall the supervisor", async () => {
  const { box, main, tools } = mac(project())
  writeFileSync(
    join(tools.dir, 'lsof'),
    `#!/bin/sh\n[ $4 = -g ] || exit 1; echo $$ > ${box.dir}/lsof.pid; exec /bin/sleep 60`,
  )
  const up = main.harness('up')
  await eventually(() => expect(readFileSync(join(box.dir, 'lsof.pid'), 'utf8')).toMatch(/\d/))
  const lsof = Number(readFileSync(join(box.dir, 'lsof.pid'), 'utf8'))
  onTestFinished(() => killIfAlive(lsof))
  await main.json('down')
  expect([(await up).exitCode, isAlive(lsof)]).toEqual([1, true])
})

test("a nested run's guardian outlives the run around it, and ends that run's Postgres", async () => {
  const hold = `require(process.argv[2]).createDatabase().then(() => { require('fs').writeFileSync('held', ''); setInterval(() => {}, 1000) })`
  const { box, main } = mac({
    ...project({ database: { engine: 'postgres' }, test: { stack: 'none' } }),
    'hold.js': hold,
  })
  const run = `env -u HARNESS_TEST_RUN node hold.js ${join(box.bin, '../..')} & until [ -e held ]; do sleep 0.05; done`
  await main.harness('test', '--run', run)
  expect(existsSync(join(main.path, 'held'))).toBe(true)
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test("a program whose arguments only mention the mark isn't the stack's", async () => {
  const { main } = mac(project())
  const { runtimeDir } = await main.json('up')
  const { nonce } = JSON.parse(readFileSync(join(runtimeDir, 'owner.json'), 'utf8'))
  const args = ['-e', 'setInterval(() => {}, 1000)', `HARNESS_MARK=${nonce}.api`]
  const bystander = spawn(process.execPath, args, { env: {}, detached: true })
  onTestFinished(() => void bystander.kill())
  await main.json('down')
  expect(isAlive(bystander.pid)).toBe(true)
})

test('a worktree keeps its identity when its birth times are lowered', async () => {
  const { main } = mac(project())
  const { id, runtimeDir } = await main.json('up')
  await main.json('down')
  // Linux can't lower a birth time, so the stack's folder is moved to where a later one would have put it.
  const dir = join(runtimeDir, '../..')
  const record = JSON.parse(readFileSync(join(dir, 'worktree.json'), 'utf8'))
  const later = (stamp) => stamp.replace(/-(.*)/, (_, born) => `-${(parseInt(born, 36) + 1e12).toString(36)}`)
  const first = {
    ...record,
    id: 'main-0123456789ab',
    rootStamp: later(record.rootStamp),
    git: { ...record.git, dirStamp: later(record.git.dirStamp) },
  }
  writeFileSync(join(dir, 'worktree.json'), JSON.stringify(first))
  writeFileSync(join(runtimeDir, 'data/row'), 'kept')
  await main.run('mv', [dir, join(dir, '..', first.id)])

  const again = await main.json('up')
  expect([id === first.id, again.id]).toEqual([false, first.id])
  expect(readFileSync(join(again.runtimeDir, 'data/row'), 'utf8')).toBe('kept')
  expect((await main.json('sweep')).swept).toEqual([])
})

test('after SIGKILL, a run of Postgres itself frees what the server held', async () => {
  const { main } = mac(project({ database: { engine: 'postgres' }, services: {} }))
  const stack = await main.json('up')
  const pid = postmaster(stack)
  process.kill(pid, 'SIGKILL')
  await eventually(async () => expect((await main.json('status')).state).toBe('degraded'))
  await main.json('down')
  // Only Postgres's own check deletes the lock file; on macOS it frees the semaphores with the segment.
  expect([segmentsOf(pid), existsSync(join(stack.runtimeDir, 'postgres/postmaster.pid'))]).toEqual([[], false])
  expect((await main.json('up')).state).toBe('ready')
})

test('a server that meets the System V limit gets a hint that names it', async () => {
  const { box, main } = mac(project({ database: { engine: 'postgres' } }))
  await main.json('up')
  await main.json('down')
  const unshare = ['--ipc', ...(process.getuid() === 0 ? [] : ['--map-root-user'])]
  const script = `echo 0 > /proc/sys/kernel/shmmni && node ${box.bin} up`
  expect((await main.run('unshare', [...unshare, 'sh', '-c', script])).stderr).toMatch(/↳ .*kern.sysv.shmmni/)
})
