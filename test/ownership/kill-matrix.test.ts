import { spawn } from 'node:child_process'
import { cpSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'vitest'
import { hasProc } from '../support/macos.ts'
import { eventually, isAlive, killKeepers, survivors } from '../support/processes.ts'
import { root, sandbox } from '../support/sandbox.ts'

// Every process of the matrix names itself in the folder that it is given.
const IDLE = `
const [folder, name, option] = process.argv.slice(2)
if (option === 'stubborn') for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => {})
if (option === 'workers') for (const n of [1, 2]) require('node:child_process').fork(__filename, [folder, name + n])
require('node:fs').writeFileSync(folder + '/' + name, String(process.pid))
setInterval(() => {}, 1000)
`
const DAEMONISE = `
const env = process.argv[2] === 'wipe' ? {} : process.env
const child = require('node:child_process').spawn(process.execPath, ['idle.js', ...process.argv.slice(3)], { detached: true, stdio: 'ignore', env })
child.unref()
const { pid } = child
// Without /proc, a child that shows no mark can be told only while its parent lives.
const remembered = () => require('node:child_process').execSync('cat "$HARNESS_RUNTIME_DIR"/../../groups/*.json').includes('"pid": ' + pid + ',')
if (process.env.NO_PROC && process.argv[2] === 'wipe') (function wait() { remembered() || setTimeout(wait, 100) })()
`
const ROWS = {
  plain: 'exec node idle.js $PIDS plain',
  npm: 'npm run --silent idle',
  stubborn: 'node idle.js $PIDS stubborn stubborn',
  workers: 'node idle.js $PIDS workers workers',
  daemon: 'node daemonise.js keep $PIDS daemon; sleep 600',
  wiped: 'node daemonise.js wipe $PIDS wiped; sleep 600',
}
/** Python closes every descriptor for its children, so this one has no environment, descriptor, session or parent. */
const LINUX_ROWS = {
  bare: `python3 -c 'import subprocess, sys; subprocess.Popen(sys.argv[1:], env={}, start_new_session=True)' ${process.execPath} idle.js $PIDS bare; sleep 600`,
}
const WORKERS = 2

const OWNER = `require(process.argv[2]).startStack().then(() => setInterval(() => {}, 1000))`

async function up({ cli }) {
  return JSON.parse((await cli('up', '--json')).stdout).supervisorPid
}

const toSupervisor = (signal) => ({ start: up, end: (pid) => process.kill(pid, signal) })

const COLUMNS = {
  down: { start: up, end: (_, { cli }) => cli('down') },
  'INT to the supervisor': toSupervisor('SIGINT'),
  'TERM to the supervisor': toSupervisor('SIGTERM'),
  'HUP to the supervisor': toSupervisor('SIGHUP'),
  'KILL to the supervisor': toSupervisor('SIGKILL'),
  "KILL to the supervisor's group": { start: up, end: (pid) => process.kill(-pid, 'SIGKILL') },
  'KILL to the owner of a temporary stack': {
    start: async ({ fix, installed }) => fix.run('node', ['owner.js', installed]).pid,
    end: (pid) => process.kill(pid, 'SIGKILL'),
  },
  'KILL to the owner of an attached stack': {
    start: async ({ cli }) => cli('up', '--attach').pid,
    end: (pid) => process.kill(pid, 'SIGKILL'),
  },
  'the worktree deleted with its node_modules': {
    start: up,
    end: (_, { fix }) => rmSync(fix.path, { recursive: true }),
  },
  'the worktree deleted, and KILL to the supervisor': {
    start: up,
    end(pid, { fix }) {
      process.kill(pid, 'SIGSTOP')
      rmSync(fix.path, { recursive: true })
      process.kill(pid, 'SIGKILL')
    },
  },
  'KILL to supervisor and guardian, then sweep': {
    start: up,
    end: (pid, { cli }) => killKeepers(pid).then(() => cli('sweep')),
  },
}

test.for(Object.keys(COLUMNS))('no kind of service survives %s', async (column, { expect, onTestFinished }) => {
  const box = sandbox(onTestFinished)
  const rows = { ...ROWS, ...(hasProc && LINUX_ROWS) }
  const pids = box.at(join(box.dir, 'pids')).write({ '.keep': '' }).path
  const services = Object.entries(rows).map(([name, run]) => [name, { run, port: false, stop: { timeout: 0.5 } }])
  const fix = box
    .repository({
      'idle.js': IDLE,
      'daemonise.js': DAEMONISE,
      'owner.js': OWNER,
      'package.json': { scripts: { idle: 'node idle.js $PIDS npm' } },
      'harness.config.yaml': {
        env: { PIDS: pids, NO_PROC: hasProc ? '' : '1' },
        services: Object.fromEntries(services),
      },
    })
    .worktree('fix')
  const installed = join(fix.path, 'node_modules/worktree-harness')
  for (const part of ['bin', 'dist', 'package.json']) {
    cpSync(join(root, part), join(installed, part), { recursive: true, filter: (path) => !path.endsWith('/types') })
  }
  const context = { fix, installed, cli: (...args) => fix.run('node', [join(installed, 'bin/harness'), ...args]) }

  const handle = await COLUMNS[column].start(context)
  const named = () => readdirSync(pids).flatMap((file) => Number(readFileSync(join(pids, file), 'utf8')) || [])
  await eventually(() => expect(named()).toHaveLength(Object.keys(rows).length + WORKERS), 30)
  await eventually(() => expect(survivors(box).filter(({ command }) => /^\S*node daemonise/.test(command))).toEqual([]))

  // It looks like a service: the same folder and variables, and younger than the supervisor. Any signal would end it.
  const bystander = spawn('sleep', ['600'], {
    cwd: fix.path,
    env: { PATH: process.env.PATH, HARNESS_HOME: '', PIDS: 'pids' },
  })
  onTestFinished(() => void bystander.kill())

  const ending = COLUMNS[column].end(handle, context)
  await eventually(() => expect([...named().filter(isAlive), ...survivors(box)]).toEqual([]), 5)
  await ending
  expect(isAlive(bystander.pid)).toBe(true)
})
