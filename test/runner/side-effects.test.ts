import { readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe } from 'vitest'
import { needs } from '../support/needs.ts'
import { LOGS } from './samples.ts'
import { config, inRepository } from './support.ts'

const BURST = `console.log('noise\\n'.repeat(350_000)); console.log('  1 passing (1ms)'); process.exit(0)`

describe('a test behaves as it does alone', () => {
  needs('python3', 'python3 --version')

  inRepository('it sees no option that it was not given', {}, async ({ expect, shop, read }) => {
    await shop.harness(
      'test',
      '--run',
      `node -p 'JSON.stringify([process.env.NODE_OPTIONS, process.execArgv.length])' >seen`,
    )
    expect(JSON.parse(read('seen'))).toEqual([null, 2])
  })

  inRepository(
    "its own Node server doesn't freeze when nobody reads its output",
    {
      'server.js': `const server = require('http').createServer((_, response) => { console.log('x'.repeat(2000)); response.end() })
        server.listen(0, '127.0.0.1', () => console.log(String(server.address().port)))`,
      'check.py': `import http.client, subprocess
server = subprocess.Popen(['node', 'server.js'], stdout=subprocess.PIPE)
client = http.client.HTTPConnection('127.0.0.1', int(server.stdout.readline()), timeout=20)
for _ in range(100):
    client.request('GET', '/')
    client.getresponse().read()
server.kill()`,
    },
    async ({ expect, shop }) =>
      expect(await shop.json('test', '--run', 'python3 check.py')).toMatchObject({ exitCode: 0 }),
  )

  inRepository(
    'it has its own variables and command line, and finds the real node',
    {
      'package.json': { scripts: { test: `env INPUT_API-KEY=kept NODE_OPTIONS=--no-warnings mocha look.js` } },
      'look.js': `const ask = (command) => require('child_process').execSync(command, { encoding: 'utf8' }).trim()
        const { 'INPUT_API-KEY': key, NODE_OPTIONS: options } = process.env
        const isReal = require('fs').realpathSync(ask('command -v node')) === process.execPath
        require('fs').writeFileSync('seen', JSON.stringify([key, options, isReal, ask('ps -o args= -p ' + process.pid)]))`,
    },
    async ({ expect, shop, read }) => {
      await shop.harness('test')
      expect(JSON.parse(read('seen'))).toEqual([
        'kept',
        '--no-warnings',
        true,
        expect.stringMatching(/node \S+mocha look.js$/),
      ])
    },
  )

  inRepository('a Node with restricted permissions starts', {}, async ({ expect, shop }) => {
    const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission'
    const command = `node ${flag} -e 0 && NODE_OPTIONS=${flag} node -e 0 && ${process.execPath} ${flag} -e 0`
    expect(await shop.json('test', '--run', command)).toMatchObject({ exitCode: 0 })
  })
})

inRepository(
  'Vitest is told to run once, unless it is asked to watch',
  { 'vitest.js': `require('fs').appendFileSync('seen', process.argv.slice(2) + '\\n')` },
  async ({ expect, shop, read }) => {
    await shop.harness('test', '--run', 'node vitest.js cart; node vitest.js --watch; node vitest.js run')
    expect(read('seen')).toBe('--run,cart\n--watch\nrun\n')
  },
)

describe('no output is lost at process.exit', () => {
  inRepository(
    'behind a package manager',
    { 'run.js': BURST, 'package.json': { scripts: { test: 'node run.js' } } },
    async ({ expect, shop }) => expect(await shop.json('test')).toMatchObject({ passed: 1 }),
  )

  inRepository(
    'by a Node that the command or a script names by its path',
    { 'run.js': BURST, 'package.json': { scripts: { test: `${process.execPath} run.js` } } },
    async ({ expect, shop }) => {
      expect(await shop.json('test', '--run', `npm test && ${process.execPath} run.js`)).toMatchObject({ passed: 2 })
    },
  )

  inRepository(
    'without the run being red, even if another runner then passes',
    {
      'run.js': BURST.replace('1 passing (1ms)', '1 test failed'),
      'check.sh': `${process.execPath} run.js; [ -z "$1" ] || { sleep 0.3; cat "$1"; }`,
    },
    async ({ expect, shop }) => {
      for (const command of ['sh check.sh', `sh check.sh ${join(LOGS, 'vitest/pass.log')}`]) {
        expect((await shop.json('test', '--run', command)).reason).toMatch(/output may be lost|shows failures/)
      }
    },
  )

  inRepository(
    'by a Node that a shell script starts by its path, once it has printed',
    {
      'check.sh': `${process.execPath} run.js`,
      'run.js': `console.log('begun')
        const isBlocking = () => !require('child_process').execSync('python3 -c "import os; os.get_blocking(3) or print(1)"', { stdio: ['ignore', 'pipe', 'ignore', 1] }).length
        while (!isBlocking());
        ${BURST}`,
    },
    async ({ expect, shop }) => {
      expect(await shop.json('test', '--run', 'sh check.sh')).toMatchObject({ passed: 1 })
    },
  )
})

inRepository(
  'a flood is cut from the log, and the failures inside it are still found',
  {},
  async ({ expect, shop }) => {
    const flood = `yes 'retrying the connection' | head -n 1000000`
    const verdict = await shop.json(
      'test',
      '--run',
      `echo first; ${flood}; cat ${join(LOGS, 'vitest/fail.log')}; ${flood}; echo last`,
    )
    expect(verdict).toMatchObject({
      verdict: 'failed',
      passed: 50,
      failed: 2,
      failures: [{ place: 'test/cart.test.mjs:6' }, {}],
    })
    expect(statSync(verdict.log).size).toBeLessThan(26e6)
    const log = readFileSync(verdict.log, 'utf8')
    expect([log.slice(0, 14), log.slice(-16)]).toEqual(['first\nretrying', 'connection\nlast\n'])
    expect(/^… \d+ bytes cut$/m.test(log)).toBe(true)
  },
)

inRepository('an endless flood ends at its timeout', {}, async ({ expect, shop }) => {
  const verdict = await shop.json('test', '--timeout', '1', '--run', `yes 'Error: retrying'`)
  expect(verdict).toMatchObject({ verdict: 'timeout', excerpt: expect.stringContaining('Error: retrying') })
  expect(verdict.seconds).toBeLessThan(10)
})

inRepository(
  'a variable that is too large to pass is named',
  { ...config({ envFile: '.env', test: 'true' }), '.env': `BIG=${'x'.repeat(3_000_000)}\n` },
  async ({ expect, shop }) => {
    expect(await shop.harness('test')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('The variable BIG has 3000000 bytes'),
    })
  },
)
