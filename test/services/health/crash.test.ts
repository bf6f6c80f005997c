import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { crashSignIn, runsOldCode } from '../../../lib/services/health/crash.ts'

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
