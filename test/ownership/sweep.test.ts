import {
  closeSync,
  constants,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs'
import { expect, test } from 'vitest'
import { eventually, isAlive, killKeepers } from '../support/processes.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

const running = (stacks) => stacks.map(({ services }) => isAlive(services.api.pid))

test('each flag reaches further, and a dry run changes nothing', async () => {
  const box = sandbox()
  const main = box.repository(project())
  const stacks = await Promise.all(
    [main, main.worktree('fix'), box.repository(project(), 'other')].map((one) => one.json('up')),
  )
  const data = () => stacks.map(({ runtimeDir }) => existsSync(runtimeDir))

  expect((await main.harness('sweep')).stdout).toBe('✓ Nothing to sweep')
  expect((await main.json('sweep', '--all', '--global', '--purge', '--dry-run')).swept).toHaveLength(3)
  expect(running(stacks)).toEqual([true, true, true])
  await main.json('sweep', '--all')
  expect([running(stacks), data()]).toEqual([
    [false, false, true],
    [true, true, true],
  ])
  await main.json('sweep', '--all', '--purge')
  expect([running(stacks), data()]).toEqual([
    [false, false, true],
    [false, false, true],
  ])
  await main.json('sweep', '--all', '--global')
  expect([running(stacks), data()]).toEqual([
    [false, false, false],
    [false, false, true],
  ])
  expect((await main.harness('sweep', '--purge')).exitCode).toBe(2)
})

test("a plain folder's test logs go when the folder has, as does a folder that is nobody's, and data stays", async () => {
  const box = sandbox()
  const [tested, used] = ['tested', 'used'].map((name) => box.at(`${box.dir}/${name}`).write(project({ test: 'true' })))
  await tested.json('test')
  const { id } = await used.json('up')
  await used.json('down')
  for (const { path } of [tested, used]) rmSync(path, { recursive: true })
  mkdirSync(`${box.home}/stacks/left-by-a-kill-0123456789ab`)
  await box.at(box.dir).json('sweep')
  expect(readdirSync(`${box.home}/stacks`)).toEqual([id])
})

test('a stack that exec is using is left, and listed', async () => {
  const main = sandbox().repository(project())
  const exec = main.harness('exec', 'sh', '-c', 'touch started; exec sleep 600')
  await eventually(() => expect(existsSync(`${main.path}/started`)).toBe(true))
  expect((await main.harness('sweep', '--all', '--purge')).stdout).toBe(
    `○ Left shop/main: harness exec (pid ${exec.pid}) is using it`,
  )
  exec.kill('SIGTERM')
  expect((await exec).exitCode).toBe(143)
  expect((await main.json('sweep', '--all')).swept).toMatchObject([{ action: 'stopped' }])
})

test("any up cleans up after another project's dead owner", async () => {
  const box = sandbox()
  const dead = await box.repository(project(), 'other').json('up')
  await killKeepers(dead.supervisorPid)
  await box.repository(project()).json('up')
  expect([running([dead]), existsSync(dead.runtimeDir)]).toEqual([[false], true])
})

test("the user's own folders and copies under HARNESS_HOME are left alone", async () => {
  const box = sandbox()
  const fix = box.repository(project()).worktree('fix')
  const { id } = await fix.json('up')
  await fix.json('down')
  const home = box.at(box.home).write({
    'stacks/notes/a': '',
    'stacks/old-0123456789ab/a': '',
    'stacks/old-202701021556/users/a.csv': '',
    'stacks/backup-202701021555/yarn.lock': '',
    'temporary/1-scratch/a': '',
  })
  for (const copy of ['backup', 'fix-0123456789ab']) await home.run('cp', ['-a', `stacks/${id}`, `stacks/${copy}`])
  fix.git('worktree', 'remove', '.')

  expect((await home.json('sweep', '--all', '--global', '--purge')).swept).toMatchObject([{ id }])
  expect(readdirSync(`${box.home}/stacks`)).toEqual([
    'backup',
    'backup-202701021555',
    'fix-0123456789ab',
    'notes',
    'old-0123456789ab',
    'old-202701021556',
  ])
  expect(existsSync(`${box.home}/temporary/1-scratch/a`)).toBe(true)
})

test("a missing repository's data is listed with its size, and deleted only on request", async () => {
  const box = sandbox()
  const [main, clone, moved] = ['shop', 'clone', 'moved'].map((name) => box.repository(project(), name))
  const stacks = []
  for (const checkout of [main, clone, moved]) {
    stacks.push(await checkout.json('up'))
    await checkout.json('down')
  }
  writeFileSync(`${stacks[1].runtimeDir}/data/rows`, Buffer.alloc(3 * 2 ** 20, 1))
  rmSync(clone.path, { recursive: true })
  renameSync(moved.path, `${moved.path}-now`)
  const here = box.at(`${moved.path}-now`)

  const listed = new RegExp(`clone/main.* is missing \\(${clone.path}, 3 MB\\)\\n.*harness sweep --purge --missing`)
  for (const command of ['sweep', 'doctor']) expect((await here.harness(command)).stdout).toMatch(listed)
  expect((await here.harness('sweep', '--missing')).exitCode).toBe(2)
  await here.json('sweep', '--purge', '--missing')
  expect(stacks.map(({ runtimeDir }) => existsSync(runtimeDir))).toEqual([true, false, true])
})

test.each([['up'], ['test', '--run', 'true']])(
  '%s collects a worktree that git has not listed for a day',
  async (...words) => {
    const box = sandbox()
    const main = box.repository(project())
    const fix = main.worktree('fix')
    const { runtimeDir } = await fix.json('up')
    await fix.json('down')
    main.git('worktree', 'remove', fix.path)
    await main.json(...words)
    expect(existsSync(runtimeDir)).toBe(true)

    // Other worktrees come and go, which must not put it off.
    main.worktree('next')
    const yesterday = new Date(Date.now() - 25 * 3600_000)
    utimesSync(`${runtimeDir}/../../unlisted`, yesterday, yesterday)
    await main.json(...words)
    expect(existsSync(runtimeDir)).toBe(false)
  },
)

test("a copy of HARNESS_HOME doesn't take the original's owners for dead", async () => {
  const box = sandbox()
  const main = box.repository(project())
  const stack = await main.json('up')
  await main.run('cp', ['-a', box.home, `${box.home}-copy`])
  const { stdout } = await main.harness('sweep', { env: { HARNESS_HOME: `${box.home}-copy` } })
  expect([stdout, running([stack])]).toEqual(['✓ Nothing to sweep', [true]])
})

test('a sweep that has found an owner dead leaves the one that has taken its place since', async () => {
  const box = sandbox()
  const main = box.repository(project())
  const { id, supervisorPid } = await main.json('up')
  await killKeepers(supervisorPid)
  // Reading this FIFO holds the sweep up after it has judged the stack, and before it acts.
  const gate = `${box.home}/temporary/1-0123456789abcdef/owner.json`
  await main.run('sh', ['-c', 'mkdir -p "$(dirname "$0")" && mkfifo "$0"', gate])
  const sweep = main.harness('sweep')
  const held = await eventually(() => openSync(gate, constants.O_WRONLY | constants.O_NONBLOCK))
  rmSync(gate)
  const stack = await main.json('up')
  closeSync(held)
  expect([(await sweep).exitCode, stack.id, running([stack])]).toEqual([0, id, [true]])
})
