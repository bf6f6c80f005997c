import { once } from 'node:events'
import { createServer } from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { loadProject } from '../../../lib/config/load.ts'
// The watch would load this as it goes, and here that means compiling it.
import '../../../lib/isolation/connections.ts'
import { watchRun } from '../../../lib/isolation/watch.ts'
import { withRun } from '../../../lib/ownership/run.ts'
import { findWorktree } from '../../../lib/worktree/worktree.ts'
import { CLIENT } from '../../isolation/support.ts'
import { cpuSeconds, crowd, row } from '../measure.ts'

const SECONDS = 30
const TRIALS = 20
/** Keeps a few new connections to a server of its own open at all times, and starts a process now and then. */
const BUSY = `const net = require('net')
const server = net.createServer((socket) => socket.resume()).listen(0, '127.0.0.1', () => {
  setInterval(() => { const socket = net.connect(server.address().port, '127.0.0.1'); setTimeout(() => socket.end(), 100) }, 20)
  setInterval(() => require('child_process').execFile('true'), 500)
})`

/** What watching sockets costs while they never rest, and how many short connections it sees. */
export async function* measure(box) {
  const main = box.repository({
    'busy.js': BUSY,
    'quiet.js': `require('net').createServer().listen(process.env.PORT, '127.0.0.1')`,
    'harness.config.yaml': { services: { api: 'node quiet.js' } },
  })
  yield* costs(main, '')
  const disperse = await crowd()
  try {
    yield* costs(main, ', 2,000 other processes')
  } finally {
    disperse()
  }
  yield* catches(box)
}

/** The supervisor idles beside the tests, whose connections keep giving it reason to look. */
async function* costs(main, where) {
  const { supervisorPid } = await main.json('up')
  const project = await loadProject(findWorktree(main.path))
  // V8 shrinks an idle heap, 8 or 16 seconds after its last work.
  await setTimeout(20_000)
  const launch = { file: process.execPath, args: ['busy.js'], cwd: main.path, env: {} }
  const [watch, supervisor] = await withRun(project, async (scope) => {
    scope.spawn('tests', launch, ['ignore', 'ignore', 'ignore'])
    const pids = [process.pid, supervisorPid]
    const before = pids.map(cpuSeconds)
    await watchRun(scope, 'tests', { name: 'The tests', project, env: {} }, () => setTimeout(SECONDS * 1000))
    return pids.map((pid, index) => ((cpuSeconds(pid) - before[index]) / SECONDS) * 100)
  })
  await main.json('down')
  yield row(`watching a test run with 50 connections a second, share of a core${where}`, watch, { unit: '%', under: 2 })
  yield row(`idle supervisor beside it${where}`, supervisor, { unit: '%', under: 0.1 })
}

async function* catches(box) {
  const server = createServer((socket) => socket.resume()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  const checkout = box.repository({ 'client.js': CLIENT, '.env': `CACHE_URL=redis://localhost:${port}` }, 'short')
  for (const [command, ms] of [
    ['setup', 10],
    ['setup', 30],
    ['test', 30],
    ['test', 100],
  ]) {
    let seen = 0
    for (let trial = 0; trial < TRIALS; trial++) {
      const run = `node client.js ${ms / 1000} ${port} # ${trial}`
      checkout.write({ 'harness.config.yaml': { envFile: ['.env'], env: { CACHE_URL: null }, [command]: run } })
      if ((await checkout.harness(command, { all: true })).all.includes(`to port ${port}`)) seen++
    }
    yield row(`connections of ${ms} ms that \`${command}\` sees`, (100 * seen) / TRIALS, { unit: '%' })
  }
  server.close()
}
