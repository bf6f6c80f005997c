import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { countdown } from '../../lib/process/countdown.ts'
import { needs } from '../support/needs.ts'
import { eventually, survivors } from '../support/processes.ts'
import { root, sandbox } from '../support/sandbox.ts'
import { ask, project } from '../support/services.ts'

test("a pause doesn't count against a test's timeout", async () => {
  const main = sandbox().repository()
  const run = main.harness(
    'test',
    '--timeout',
    '3',
    '--run',
    'echo $$ > pid; until [ -e go ]; do sleep 0.02; done; sleep 0.3',
  )
  const pid = await eventually(() => Number(/\d+\n/.exec(readFileSync(join(main.path, 'pid'), 'utf8'))[0]))
  for (const stopped of [run.pid, pid]) process.kill(stopped, 'SIGSTOP')
  // The pause is the input here.
  await setTimeout(3500)
  main.write({ go: '' })
  for (const stopped of [run.pid, pid]) process.kill(stopped, 'SIGCONT')
  expect(await run).toMatchObject({ exitCode: 0 })
})

test('a countdown tells of a sleep that only the date shows, so that its deadline can be moved', async () => {
  const onResume = vi.fn()
  onTestFinished(countdown(60, () => {}, onResume))
  const date = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3600_000)
  onTestFinished(() => date.mockRestore())
  await vi.waitUntil(() => onResume.mock.calls.length > 0, 20_000)
  expect(onResume.mock.calls[0][0]).toBeGreaterThan(55)
})

test('a setup command that hangs is ended at its timeout, and named', async () => {
  const box = sandbox()
  const main = box.repository(project({ setup: { run: 'echo fetching; sleep 600', timeout: 0.5 } }))
  const { exitCode, stderr } = await main.harness('up')
  expect(stderr).toMatch(/command echo fetching; sleep 600 timed out after 0.5s\n.*fetching\n.*raise its timeout/)
  expect(exitCode).toBe(1)
  await eventually(() => expect(survivors(box)).toEqual([]))
})

test('owners and databases stay apart when Math.random and the clock are mocked alike', async () => {
  const script = `Math.random = () => 0.5; Date.now = () => 1e12
const harness = require(${JSON.stringify(root)})
const main = async () => {
  const databases = [await harness.createDatabase(), await harness.createDatabase()]
  const stack = await harness.startStack()
  console.log(JSON.stringify({ urls: databases.map(({ url }) => url), api: stack.env.API_URL }))
  process.stdin.resume().on('end', () => stack.stop())
}
main()`
  const main = sandbox().repository({ ...project({ database: { engine: 'sqlite' } }), 'mocked.js': script })
  const runs = [1, 2].map(() => main.run('node', ['mocked.js']))
  const lines = runs.map(
    (run) => new Promise((resolve) => run.stdout.once('data', (line) => resolve(JSON.parse(line)))),
  )
  const [one, other] = await Promise.all(lines)
  expect(new Set([...one.urls, ...other.urls]).size).toBe(4)
  runs[0].stdin.end()
  await runs[0]
  expect((await ask(other.api)).cwd).toBe(main.path)
  runs[1].stdin.end()
  await runs[1]
})

describe('under a first process that reaps slowly', () => {
  needs('Python on Linux', 'test -d /proc/self && command -v python3')

  const PID_FILE = `const fs = require('node:fs'), file = process.env.HARNESS_DATA_DIR + '/pid'
let old; try { old = process.kill(Number(fs.readFileSync(file)), 0) } catch {}
if (old) throw new Error('A server is already running')
fs.writeFileSync(file, String(process.pid))
if (process.env.STUBBORN) process.on('SIGTERM', () => {})
require('./server.js')`
  const SLOW_INIT = `import ctypes, os, sys, time
ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)
child = os.spawnvp(os.P_NOWAIT, 'sh', ['sh', '-c', sys.argv[1]])
while True:
    time.sleep(1.5)
    while (ended := os.waitpid(-1, os.WNOHANG))[0]:
        if ended[0] == child: sys.exit(os.waitstatus_to_exitcode(ended[1]))`

  test.each([
    ['restart api', ''],
    ['restart api', '1'],
    ['down && harness up', '1'],
  ])('%s does not meet the zombie of the last run (stubborn: %j)', async (command, STUBBORN) => {
    const box = sandbox()
    const api = { run: 'node checked.js; true', stop: { timeout: 0.2 }, env: { STUBBORN } }
    const main = box.repository({ ...project({ services: { api } }), 'checked.js': PID_FILE })
    const script = `harness() { node ${box.bin} "$@"; }; harness up && harness ${command}`
    expect(await main.run('python3', ['-c', SLOW_INIT, script])).toMatchObject({ exitCode: 0, stderr: '' })
  })
})
