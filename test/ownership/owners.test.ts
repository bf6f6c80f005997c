import { spawn } from 'node:child_process'
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { globSync } from 'tinyglobby'
import { expect, onTestFinished, test } from 'vitest'
import { recordedResources, recordResource } from '../../lib/ownership/resources.ts'
import { labelled } from '../../lib/services/compose/release.ts'
import { hasProc } from '../support/macos.ts'
import { eventually, isAlive, killKeepers, survivors } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

function edit(file, changes) {
  const record = JSON.parse(readFileSync(file, 'utf8'))
  writeFileSync(file, JSON.stringify({ ...record, ...changes }))
  return record
}

function bystander(env = {}) {
  const child = spawn('sleep', ['600'], { detached: true, env: { PATH: process.env.PATH, ...env } })
  onTestFinished(() => void child.kill())
  return child.pid
}

test('several up at once make one stack', async () => {
  const box = sandbox()
  const main = box.repository(project())
  const stacks = await Promise.all([1, 2, 3, 4].map(() => main.json('up')))
  expect(new Set(stacks.map(({ supervisorPid, services }) => `${supervisorPid} ${services.api.pid}`)).size).toBe(1)
  await eventually(() =>
    expect(survivors(box).filter(({ command }) => command.includes('supervisor.js'))).toHaveLength(1),
  )
})

test.each([
  ['the supervisor', async (pid) => process.kill(pid, 'SIGKILL')],
  ['supervisor and guardian', killKeepers],
])('up straight after a crash of %s gets the same ports, and the late cleanup misses it', async (_, crash) => {
  const box = sandbox()
  const main = box.repository(project())
  const before = await main.json('up')
  await crash(before.supervisorPid)
  const after = await main.json('up')
  expect(after.ports).toEqual(before.ports)
  expect(isAlive(before.services.api.pid)).toBe(false)
  await eventually(() =>
    expect(survivors(box).filter(({ command }) => /harness-guardian|node - /.test(command))).toHaveLength(1),
  )
  expect((await main.json('status')).state).toBe('ready')
})

test('a guardian whose cleanup fails tries again by itself', async () => {
  const box = sandbox()
  const main = box.repository(project())
  const { supervisorPid } = await main.json('up')
  const [file] = globSync('stacks/*/owner.json', { cwd: box.home, absolute: true })
  const [dir, { nonce }] = [dirname(file), JSON.parse(readFileSync(file, 'utf8'))]
  const engine = box.at(join(box.dir, 'engine')).write({ docker: '#!/bin/sh\n! mkdir "$0.has-failed"' })
  recordResource(dir, 'containers', labelled({ PATH: `${engine.path}:/bin` }, 'nonce', nonce, { nonce }))
  process.kill(supervisorPid, 'SIGKILL')
  await eventually(() => expect(recordedResources(dir)).toEqual([]))
  expect(readdirSync(engine.path)).toContain('docker.has-failed')
})

test('killing up half way leaves nothing running, and down cuts a slow start short', async () => {
  const box = sandbox()
  const main = box.repository(project({ services: { api: 'sleep 600' } }))
  for (const interrupt of [(up) => up.kill('SIGKILL'), () => main.json('down')]) {
    const up = main.harness('up')
    await eventually(async () => expect((await main.json('status')).services.api.pid).toBeTruthy())
    await interrupt(up)
    expect((await up).failed).toBe(true)
    await eventually(() => expect(survivors(box)).toEqual([]))
  }
})

test('down is not undone by an up that is still in setup', async () => {
  const setup = { run: 'test ! -s slow || { touch started; sleep 600; }', inputs: ['slow'] }
  const box = sandbox()
  const main = box.repository({ ...project({ setup }), slow: '' })
  await main.json('up')
  const up = main.write({ slow: 'yes' }).harness('up')
  await eventually(() => expect(existsSync(join(main.path, 'started'))).toBe(true))
  await main.json('down')
  expect((await up).failed).toBe(true)
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test('a service that blanks its mark still ends', async () => {
  const box = sandbox()
  const main = box.repository(project({ services: { api: 'HARNESS_MARK= exec node server.js' } }))
  const { pid } = (await main.json('up')).services.api
  await main.json('down')
  expect(isAlive(pid)).toBe(false)
})

test('a supervisor that dies while the database is being made is named as the cause', async () => {
  const migrate =
    'kill -KILL "$(node -p "require(process.env.HARNESS_HOME + \'/stacks/\' + process.env.HARNESS_STACK + \'/owner.json\').pid")"; exit 1'
  const { stderr } = await sandbox()
    .repository(project({ database: { engine: 'sqlite', migrate } }))
    .harness('up')
  expect(stderr).toContain('The stack stopped, since its supervisor was killed')
})

test.each([
  ['a reboot', { boot: 'an earlier boot' }],
  ["the pids' reuse", {}],
])('after %s, the processes that now have the recorded pids are left alone', async (_, changes) => {
  const main = sandbox().repository(project({ services: { api: 'exec node server.js' } }))
  const { supervisorPid, runtimeDir, services } = await main.json('up')
  await killKeepers(supervisorPid)
  process.kill(services.api.pid, 'SIGKILL')
  const pid = bystander()
  // ps gives start times in whole seconds, and no system goes through all its pids so quickly.
  const started = edit(join(runtimeDir, 'owner.json'), {}).started - (hasProc ? 0 : 3000)
  edit(join(runtimeDir, 'owner.json'), { ...changes, pid, supervisor: { pid, started } })
  const groups = join(runtimeDir, '../../groups')
  for (const file of readdirSync(groups).filter((name) => name.endsWith('.json')))
    edit(join(groups, file), { leader: { pid, started } })

  expect((await main.json('sweep')).swept).toMatchObject([{ action: 'cleaned' }])
  expect((await main.json('up')).state).toBe('ready')
  expect(isAlive(pid)).toBe(true)
})

test('an owner on another machine is never touched, until down --force declares it dead', async () => {
  const main = sandbox().repository(project({ services: { api: 'exec node server.js' } }))
  const { supervisorPid, runtimeDir, services } = await main.json('up')
  onTestFinished(() => void process.kill(services.api.pid))
  await killKeepers(supervisorPid)
  edit(join(runtimeDir, 'owner.json'), { machine: 'other', boot: 'other', host: 'laptop' })

  expect((await main.json('sweep', '--all', '--purge')).swept).toMatchObject([{ action: 'left' }])
  expect((await main.harness('sweep', { env: { SANDBOX_RUNTIME: '1' } })).stdout).toMatch(/may still be running$/)
  for (const command of ['up', 'down', 'env']) {
    expect((await main.harness(command)).stderr).toMatch(/another machine.*harness down --force/s)
  }
  expect((await main.harness('status')).exitCode).toBe(3)
  await main.json('down', '--force')
  expect([isAlive(services.api.pid), existsSync(runtimeDir)]).toEqual([true, true])
  expect((await main.json('up')).state).toBe('ready')
})

test('a new host name changes nothing', async () => {
  const main = sandbox().repository(project())
  const { runtimeDir, supervisorPid } = await main.json('up')
  edit(join(runtimeDir, 'owner.json'), { host: 'on-cafe-wifi' })
  expect((await main.json('up')).supervisorPid).toBe(supervisorPid)
})

test('a stopped supervisor holds up neither up nor down', async () => {
  const box = sandbox()
  const main = box.repository(project())
  const { supervisorPid } = await main.json('up')
  for (const command of ['up', 'down']) {
    process.kill(supervisorPid, 'SIGSTOP')
    await main.json(command)
  }
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test("another stack that a service started, a spared daemon, and a program with the stack's variables all outlive down", async () => {
  const box = sandbox()
  const inner = box.repository(project(), 'inner')
  const run = `(cd ${inner.path} && node ${box.bin} up); sh daemon.sh & node server.js`
  const main = box.repository({
    ...project({ leave: ['sleep 777'], services: { api: run } }),
    'daemon.sh': `echo $$ > ${box.dir}/daemon; exec sleep 777`,
  })
  await main.json('up')
  const daemon = Number(readFileSync(join(box.dir, 'daemon'), 'utf8'))
  onTestFinished(() => void process.kill(daemon))
  const user = bystander(await main.json('env'))
  await main.json('down')
  expect([isAlive(daemon), isAlive(user)]).toEqual([true, true])
  const { env } = await ask((await inner.json('status')).services.api.url)
  expect(env.HARNESS_STACK).toBe((await inner.json('status')).id)
})

test("leave doesn't match the worktree's own path", async () => {
  const config = { leave: ['watchman'], services: { api: 'node "$PWD/server.js" & wait' } }
  const fix = sandbox().repository(project(config)).worktree('fix-watchman')
  const { pid } = await ask((await fix.json('up')).services.api.url)
  await fix.json('down')
  expect(isAlive(pid)).toBe(false)
})

test.each([
  ['down', (fix) => fix.json('down')],
  ["the worktree's removal", (fix) => fix.git('worktree', 'remove', '--force', '.')],
])('%s ends a setup command, and no stack follows', async (_, end) => {
  const box = sandbox()
  const fix = box.repository(project({ setup: `touch ${box.dir}/started; sleep 600` })).worktree('fix')
  const up = fix.harness('up')
  await eventually(() => expect(existsSync(`${box.dir}/started`)).toBe(true))
  await end(fix)
  expect((await up).failed).toBe(true)
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test("a stack doesn't hold on to its caller's descriptors", async () => {
  const box = sandbox()
  const main = box.repository(project())
  // The pipe ends only when every copy of descriptor 200 is closed.
  const { stdout } = await main.run('bash', ['-c', `node ${box.bin} up 200>&1 | cat`], {
    timeout: 20_000,
    reject: true,
  })
  expect(stdout).toContain('is ready')
})

test('a stack whose HARNESS_HOME is deleted stops', async () => {
  const box = sandbox()
  await box.repository(project()).json('up')
  rmSync(box.home, { recursive: true })
  await eventually(() => expect(survivors(box)).toEqual([]))
  expect(existsSync(box.home)).toBe(false)
})

test('damaged records cost no data', async () => {
  const main = sandbox().repository(project())
  const { runtimeDir, supervisorPid } = await main.json('up')
  writeFileSync(join(runtimeDir, 'data/row'), 'kept')
  writeFileSync(join(runtimeDir, '../../stack.json'), '{"format":1,"no')
  expect((await main.json('up')).state).toBe('ready')
  expect(isAlive(supervisorPid)).toBe(false)

  const { services } = await main.json('status')
  writeFileSync(join(runtimeDir, 'owner.json'), '')
  expect((await main.harness('up')).stderr).toMatch(/owner\.json is damaged.*down --force/s)
  await main.json('down', '--force')
  await main.json('up')
  await eventually(() => expect(isAlive(services.api.pid)).toBe(false))
  expect(readFileSync(join(runtimeDir, 'data/row'), 'utf8')).toBe('kept')
})

test.each([
  ['down', { wasRunning: true }],
  ['sweep', { swept: [{ action: 'cleaned' }] }],
])('%s ends a stack that has lost its supervisor, its guardian and its record', async (command, answer) => {
  const box = sandbox()
  const main = box.repository(project())
  const { runtimeDir, supervisorPid } = await main.json('up')
  await killKeepers(supervisorPid)
  rmSync(join(runtimeDir, '../../owner.json'))
  expect(await main.json(command)).toMatchObject(answer)
  expect([survivors(box), globSync('stacks/*/starts/*/*', { cwd: box.home })]).toEqual([[], []])
})

test('a record in a newer format is refused and left whole', async () => {
  const main = sandbox().repository(project())
  const { runtimeDir } = await main.json('up')
  await main.json('down')
  const file = join(runtimeDir, '../../stack.json')
  edit(file, { format: 99 })
  expect((await main.harness('up')).stderr).toContain('written by a newer harness')
  await main.json('sweep', '--all', '--purge')
  expect(edit(file, {}).format).toBe(99)
})

test('a stack that another version started can be read and stopped, and up replaces its processes', async () => {
  const main = sandbox().repository(project())
  const before = await main.json('up')
  const [file] = globSync('../../starts/*/live.json', { cwd: before.runtimeDir, absolute: true })
  edit(file, { version: '0.0.1' })
  expect(await main.json('status')).toEqual(before)
  expect(await main.json('up')).toMatchObject({ state: 'ready', ports: before.ports, runtimeDir: before.runtimeDir })
  expect(isAlive(before.supervisorPid)).toBe(false)
})

test('records, logs and credentials are private', async () => {
  const { runtimeDir, services } = await sandbox().repository(project()).json('up')
  const paths = [runtimeDir, join(runtimeDir, 'credentials'), join(runtimeDir, '../../stack.json'), services.api.log]
  expect(paths.map((path) => statSync(path).mode & 0o077)).toEqual([0, 0, 0, 0])
})
