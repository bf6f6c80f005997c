import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe } from 'vitest'
import { eventually, isAlive, survivors } from '../support/processes.ts'
import { project } from '../support/services.ts'
import { LOGS } from './samples.ts'
import { config, inRepository } from './support.ts'

const PASS = `cat ${join(LOGS, 'vitest/pass.log')}`
const FAIL = `cat ${join(LOGS, 'mocha/fail.log')}`
/** Runs until the file `go` appears. */
const HELD = `touch started; until [ -e go ]; do sleep 0.05; done; ${PASS}`

describe('the command', () => {
  inRepository('needs no config or repository, and has no stdin', {}, async ({ expect, box }) => {
    const { stdout, stderr, exitCode } = await box.at(box.dir).harness('test', '--run', `cat; ${PASS}`)
    expect({ stderr, exitCode }).toEqual({ stderr: '', exitCode: 0 })
    expect(stdout).toMatch(/^✓ 50 passed, 1 skipped in [\d.]+s$/)
  })

  inRepository(
    "is package.json's test script by default, and gets other arguments as they are",
    { 'package.json': { scripts: { test: `printf '%s|' >args` } } },
    async ({ expect, shop, read }) => {
      await shop.harness('test', 'a b', '-t', '$(x)', '--timeout', '30', '--', '--json', '007')
      expect(read('args')).toBe('a b|-t|$(x)|--json|007|')
    },
  )

  inRepository(
    'is chosen by suite, and runs at the root',
    { ...config({ test: 'exit 9', suites: { e2e: { run: 'echo $KIND >kind', env: { KIND: 'e2e' } } } }), 'lib/a': '' },
    async ({ expect, box, shop, read }) => {
      expect(await box.at(join(shop.path, 'lib')).json('test', '--suite', 'e2e')).toMatchObject({
        suite: 'e2e',
        exitCode: 0,
      })
      expect(read('kind')).toBe('e2e\n')
      expect(await shop.harness('test')).toMatchObject({ exitCode: 9 })
      expect(await shop.harness('test', '--suite', 'e2')).toMatchObject({
        exitCode: 2,
        stderr: expect.stringContaining('e2e'),
      })
    },
  )

  inRepository('is refused when it is missing, or would run itself for ever', {}, async ({ expect, box, shop }) => {
    expect(await shop.harness('test')).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining('no test command'),
    })
    shop.write(config({ test: `${box.bin} test` }))
    expect(await shop.harness('test')).toMatchObject({ exitCode: 2, stdout: expect.stringContaining('without end') })
  })

  inRepository(
    'runs in the right worktree inside a git hook',
    config({ test: 'git -C inner rev-parse --git-dir >seen; exit 3' }),
    async ({ expect, box, shop }) => {
      shop.write({ '.git/hooks/pre-commit': `#!/bin/sh\nexec ${box.bin} test` })
      const linked = shop.worktree('linked')
      linked.git('init', '--quiet', 'inner')
      expect((await linked.run('git', ['commit', '--allow-empty', '-m', 'x'])).stderr).toContain('exited 3')
      expect(readFileSync(join(linked.path, 'seen'), 'utf8')).toBe('.git\n')
    },
  )
})

describe('its output', () => {
  inRepository(
    'is whole after 2 MB and process.exit(0), and after a write to /dev/stderr',
    {
      'run.js': `console.log('noise\\n'.repeat(350_000)); console.log('  1 passing (1ms)\\n  1 failing'); process.exit(0)`,
    },
    async ({ expect, shop }) => {
      const verdict = await shop.json('test', '--run', 'echo first; echo second >/dev/stderr; node run.js')
      expect(verdict).toMatchObject({ verdict: 'failed', exitCode: 1, passed: 1, failed: 1 })
      expect(readFileSync(verdict.log, 'utf8')).toBe(
        `first\nsecond\n${'noise\n'.repeat(350_000)}\n  1 passing (1ms)\n  1 failing\n`,
      )
    },
  )

  inRepository(
    "is whole behind a version manager's node, which searches PATH for the real one",
    {
      'shims/node': '#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|$PWD/shims:||") exec node "$@"',
      'package.json': { scripts: { test: 'node run.js' } },
      'run.js': `console.log('noise\\n'.repeat(350_000)); console.log('  1 passing (1ms)\\n  1 failing'); process.exit(0)`,
    },
    async ({ expect, shop }) => {
      const env = { PATH: `${shop.path}/shims:${process.env.PATH}` }
      const { stdout } = await shop.harness('test', '--json', '--run', 'npm test', { env, timeout: 30_000 })
      expect(JSON.parse(stdout)).toMatchObject({ verdict: 'failed', passed: 1, failed: 1 })
    },
  )

  inRepository(
    'is kept whole without changing how Node follows symlinks',
    { 'store/a.js': 'console.log(__filename)' },
    async ({ expect, shop }) => {
      symlinkSync('store', join(shop.path, 'link'))
      shop.write({ 'main.js': `require('./link/a.js')` })
      const { log } = await shop.json('test', '--run', `node -r ./link/a.js -e 0; node main.js`)
      expect(readFileSync(log, 'utf8')).toBe(`${shop.path}/store/a.js\n`.repeat(2))
    },
  )

  inRepository(
    'streams with --verbose, and a reader that leaves gets no green, trace or orphan',
    {},
    async ({ expect, box, shop, read }) => {
      expect((await shop.harness('test', '--verbose', '--run', 'echo hello')).stdout).toMatch(/^hello\n✓/)
      const script = `{ ${box.bin} test --verbose --run yes; echo $? >code; } | head -1`
      expect(await shop.run('sh', ['-c', script])).toMatchObject({ stdout: 'y', stderr: '' })
      expect(read('code')).toBe('1\n')
      await eventually(() => expect(survivors(box)).toEqual([]))
    },
  )

  inRepository("doesn't pile up", {}, async ({ expect, shop }) => {
    const logs = []
    for (let run = 0; run < 7; run++) logs.push((await shop.json('test', '--run', 'true')).log)
    expect(logs.filter(existsSync)).toEqual(logs.slice(2))
    expect(readdirSync(dirname(logs[0]))).toHaveLength(10)
  })
})

describe('its processes', () => {
  inRepository('are ended and reported when they outlive it', {}, async ({ expect, box, shop }) => {
    const { stdout } = await shop.harness('test', '--run', `sleep 600 & (trap '' TERM; exec sleep 600) & ${PASS}`)
    expect(stdout).toMatch(/^✓ 50 passed.*; ended 2 leaked processes: sleep 600 \(pid \d+\), sleep 600 \(pid \d+\)$/)
    await eventually(() => expect(survivors(box)).toEqual([]))
  })

  inRepository(
    'get INT, TERM and KILL at the timeout, which outranks a green summary',
    {},
    async ({ expect, box, shop }) => {
      const stubborn = `trap 'echo INT' INT; trap 'echo TERM' TERM; ${PASS}; echo 'Waiting for file changes...'; while :; do sleep 0.1; done`
      const verdict = await shop.json('test', '--timeout', '1', '--run', stubborn)
      expect(verdict).toMatchObject({ verdict: 'timeout', exitCode: 124, hint: expect.stringContaining('watch mode') })
      expect(readFileSync(verdict.log, 'utf8')).toMatch(/^INT$[^]*^TERM$/m)
      await eventually(() => expect(survivors(box)).toEqual([]))
    },
  )

  for (const signal of ['SIGTERM', 'SIGKILL']) {
    inRepository(
      `end when harness gets ${signal}, and the last verdict is red`,
      {},
      async ({ expect, box, shop, started }) => {
        await shop.harness('test', '--run', PASS)
        const run = shop.harness('test', '--run', HELD)
        await started()
        run.kill(signal)
        await run
        await eventually(() => expect(survivors(box)).toEqual([]))
        expect(await shop.json('test', '--last')).toMatchObject({
          verdict: 'failed',
          exitCode: signal === 'SIGTERM' ? 143 : 1,
        })
      },
    )
  }

  inRepository('end with their worktree', {}, async ({ expect, shop, started }) => {
    const linked = shop.worktree('linked')
    const run = linked.harness('test', '--run', HELD)
    await started(linked)
    rmSync(linked.path, { recursive: true })
    expect(await run).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('worktree was removed') })
  })

  inRepository(
    'are ended by the next run once overdue, and never before',
    {},
    async ({ expect, box, shop, started }) => {
      const other = shop.worktree('other')
      const live = other.harness('test', '--run', HELD)
      const stuck = shop.harness('test', '--timeout', '1', '--run', 'kill -STOP $PPID; touch started; sleep 600')
      await Promise.all([started(), started(other)])
      const owners = () =>
        readdirSync(join(box.home, 'temporary')).map((dir) =>
          JSON.parse(readFileSync(join(box.home, 'temporary', dir, 'owner.json'), 'utf8')),
        )
      const { deadline } = owners().find(({ pid }) => pid === stuck.pid)
      await eventually(() => expect(Date.now()).toBeGreaterThan(deadline))
      await shop.harness('test', '--run', 'true')
      expect(isAlive(stuck.pid)).toBe(false)
      expect((await stuck).exitCode).not.toBe(0)
      other.write({ go: '' })
      expect(await live).toMatchObject({ exitCode: 0 })
    },
  )

  inRepository(
    "don't include the worktree's stack, whose variables the tests never get",
    project(),
    async ({ expect, box, shop, read }) => {
      expect(await shop.json('test', '--run', `${box.bin} up`)).toMatchObject({ verdict: 'passed', leaked: 0 })
      const { state, services } = await shop.json('status')
      expect(state).toBe('ready')
      await shop.harness('exec', '--', box.bin, 'test', '--run', 'env >seen')
      expect(read('seen')).not.toContain(services.api.url)
    },
  )

  inRepository(
    'include no temporary stack by the time it returns, and that is no leak',
    {
      ...project(),
      'run.js': `require('worktree-harness').startStack().then((stack) => console.log(stack.services.api.pid))`,
    },
    async ({ expect, box, shop }) => {
      box.linkPackages()
      const verdict = await shop.json('test', '--run', 'node run.js')
      expect(verdict).toMatchObject({ verdict: 'passed', leaked: 0 })
      expect(isAlive(Number(/^\d+$/m.exec(readFileSync(verdict.log, 'utf8'))[0]))).toBe(false)
      expect(readdirSync(join(box.home, 'temporary'))).toEqual([])
    },
  )
})

describe('--last', () => {
  inRepository("repeats this worktree's verdict, and no listing replaces it", {}, async ({ expect, shop }) => {
    const { stdout, exitCode } = await shop.harness('test', '--run', `${FAIL}; exit 2`)
    expect((await shop.harness('test', '--run', 'echo one test', '--list')).stdout).toBe('one test --list')
    const last = await shop.harness('test', '--last')
    expect(last.exitCode).toBe(exitCode)
    expect(last.stdout.replace(/ \([\d.]+s ago: cat .*; exit 2\)$/m, '')).toBe(stdout)
    expect(await shop.worktree('other').harness('test', '--last')).toMatchObject({ exitCode: 1, stdout: '' })
  })

  inRepository('waits for the run in progress', {}, async ({ expect, shop, started }) => {
    await shop.harness('test', '--run', 'false')
    const run = shop.harness('test', '--run', HELD)
    await started()
    const last = shop.json('test', '--last')
    await shop.harness('test', '--help')
    shop.write({ go: '' })
    expect(await last).toMatchObject({ verdict: 'passed', passed: 50 })
    await run
  })
})

inRepository(
  "a script that only starts a runner makes all the output that runner's",
  {
    'package.json': { scripts: { test: 'node --test --test-reporter=spec' } },
    'a.test.js': `require('node:test')('prints a report', () => console.log('3 passed, 1 failed'))`,
  },
  async ({ expect, shop }) => expect(await shop.json('test')).toMatchObject({ verdict: 'passed', passed: 1 }),
)

inRepository(
  'a node:test file that exits half way is red, unlike a plain script or a forced exit',
  {
    'early.test.js': `const test = require('node:test')
      test('opens', () => {})
      test('quits', () => new Promise(() => setTimeout(process.exit, 50, 0)))
      test('fails', () => { throw new Error('never seen') })`,
    'script.test.js': 'process.exit(0)',
    'open.test.js': `require('node:test')('leaves a timer', () => void setInterval(() => {}, 1000))`,
  },
  async ({ expect, shop }) => {
    const early = await shop.harness('test', '--run', 'node --test early.test.js script.test.js')
    expect(early).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/1 failed[^]*process\.exit\(0\) ended/) })
    const forced = await shop.json('test', '--run', 'node --test --test-force-exit open.test.js')
    expect(forced).toMatchObject({ verdict: 'passed', passed: 1 })
  },
)
