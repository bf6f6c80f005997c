import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { isBusy } from '../../../lib/process/busy.ts'
import { hasProc } from '../../../lib/process/system/system.ts'
import { crashSignIn, lastComplaint, runsOldCode } from '../../../lib/services/health/crash.ts'
import { eventually } from '../../support/processes.ts'

const NODE = 'Error: boom\n    at main (/shop/api.js:1:7)\nNode.js v20.20.2'
const PYTHON = 'Traceback (most recent call last):\n  File "/lib/django/utils/autoreload.py", line 64\nKeyError: 1'

test.each([
  ['watcher', `${NODE}\nFailed running 'api.js'`],
  ['watcher', `${NODE}\n[nodemon] app crashed - waiting for file changes before starting...`],
  ['watcher', `[api] [nodemon] app crashed - waiting for file changes before starting...\n[css] Done in 80ms.`],
  ['watcher', `Performing system checks...\nException in thread django-main-thread:\n${PYTHON}`],
  ['watcher', `Process SpawnProcess-1:\n${PYTHON}\nRuntimeError: error starting the pool`],
  ['watcher', 'building...\n./main.go:4:2: undefined: x\nfailed to build, error: exit status 1'],
  ['runtime', NODE],
  ['runtime', `[0] Error: boom\n[0] Node.js v22.1.0`],
  ['runtime', 'panic: boom\ngoroutine 1 [running]:\nexit status 2'],
  ['anyone', 'ERROR [TypeOrmModule] Unable to connect to the database. Retrying (1)...'],
  ['anyone', 'src/a.ts:1:7 - error TS2322: wrong type\nFound 1 error. Watching for file changes.'],
  [undefined, `${NODE}\nFailed running 'api.js'\nRestarting 'api.js'`],
  [undefined, `${NODE}\n[tsx] change in ./api.ts Rerunning...`],
  [undefined, `Exception in thread django-main-thread:\n${PYTHON}\n/shop/urls.py changed, reloading.`],
  [undefined, 'Using Node.js v20.20.2\ncompiling'],
])('the sign of a crash is from %s in: %s', (from, output) => {
  expect(crashSignIn(output.split('\n').map((text, number) => ({ text, number })))?.from).toBe(from)
})

test.each([
  [true, 'main.go has changed\nbuilding...\nfailed to build, error: exit status 2\nrunning...'],
  [false, 'failed to build, error: exit status 2\nmain.go has changed\nbuilding...\nrunning...'],
  [
    false,
    '[vite] server restart failed\n[vite] vite.config.js changed, restarting server...\n[vite] server restarted.',
  ],
  // Only under Nest does a type error hold the new code back.
  [false, '[types] Found 1 error. Watching for file changes.'],
])('old code runs, %s, after: %s', async (isOld, output) => {
  const lines = () => output.split('\n').map((text, number) => ({ text, number }))
  expect(await runsOldCode({ name: 'api', lines, processes: async () => [], trustsOnlyWatchers: false })).toBe(isOld)
})

test.each([
  [true, '[9:30:00 AM] Found 2 errors. Watching for file changes.'],
  [false, '[9:30:00 AM] Found 0 errors. Watching for file changes.'],
  [false, '>  TSC  Found 2 errors. Watching for file changes.'],
])('under Nest, old code runs, %s, after: %s', async (isOld, text) => {
  const nest = spawn('sh', ['-c', 'read line', 'nest start --watch'])
  onTestFinished(() => void nest.kill())
  const processes = async () => [{ name: 'api', pid: nest.pid }]
  expect(await runsOldCode({ name: 'api', lines: () => [{ text, number: 0 }], processes })).toBe(isOld)
})

test.each([
  ['src/app.ts', '[0] src/app.ts(4,7): error TS1134: Variable declaration expected.'],
  ['src/app.ts', '    src/app.ts:4:6:'],
  ['./src/page.js', 'ERROR in ./src/page.js 2:6'],
  ['./main.go', './main.go:4:7: syntax error: unexpected ='],
  ['src/main.rs', ' --> src/main.rs:2:11'],
  [undefined, '[0]     at total (/shop/src/cart.ts:3:14)'],
  [undefined, "thread 'main' panicked at src/main.rs:2:11:"],
  [undefined, '2027/01/04 09:30:00 main.go:23: no such cart'],
  ['src/app.ts', '@shop/api:dev: src/app.ts:4:7 - error TS1134: Variable declaration expected.'],
  ['src/app.ts', '09:30:00 web.1  |     src/app.ts:4:6:'],
  ['src/app.ts', '✘ [ERROR] Could not resolve "b"\n    src/app.ts:4:6:\nsrc/b.ts(1,1): error TS2307: No module'],
  [undefined, '▲ [WARNING] Duplicate key\n    src/app.ts:4:6:'],
  [undefined, 'warning: unused variable\n --> src/main.rs:2:11'],
  [undefined, 'ERROR handled in src/cart.ts:12:3: no such cart'],
  [undefined, '[error] src/cart.ts:12:3 no such cart'],
  [undefined, '{"level":"info","caller":"src/cart.ts:12:3"}'],
  [undefined, 'GET /src/app.ts 12:30:00'],
])('a compiler complains of %s in: %s', (file, text) => {
  expect(lastComplaint(text.split('\n').map((text, number) => ({ text, number })))?.file).toBe(file)
})

test.runIf(hasProc)('a process that waits for a core is busy, however little time it gets', async () => {
  const [working, idle] = ['while :; do :; done', 'read line'].map((script) => spawn('sh', ['-c', script]))
  onTestFinished(() => [working, idle].forEach((child) => child.kill()))
  // No process can use this share, so only the run queue can tell.
  const wantsCore = ({ pid }) => isBusy(async () => [{ pid }], 0.01, Infinity)
  expect(await wantsCore(working)).toBe(true)
  await eventually(async () => expect(await wantsCore(idle)).toBe(false))
})
