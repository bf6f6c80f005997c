import { describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { sandbox } from '../support/sandbox.ts'
import { FAKES } from './suites/javascript.ts'
import { env, PYTEST } from './support.ts'

const GREEN = { 'green.js': `it('prints summaries', () => console.log(${JSON.stringify(`\n${FAKES}`)}))` }
const ODD_NAME = `it('two\\nlines', () => { throw new Error('first') }); it('next', () => { throw new Error('second') })`

async function run(files, command) {
  const { stdout } = await sandbox().repository(files).harness('test', '--json', '--run', command, { env })
  return JSON.parse(stdout)
}

describe('a terse red run whose exit code is lost, before a green one', () => {
  needs('pytest', `${PYTEST} --version`)
  const files = {
    'green.js': `it('passes', () => {})`,
    'red.test.js': `it('fails', () => { throw new Error('boom') })`,
    'test_red.py': 'def test_red(): assert 1 == 2',
    'check.sh': `${PYTEST} -q -s --tb=no -rN\nmocha green.js\n`,
    'package.json': JSON.stringify({
      scripts: { test: 'npm run unit; mocha green.js', unit: 'jest --reporters=summary' },
    }),
  }

  test.each([
    'npm test',
    'sh check.sh',
    `${PYTEST} -qq || true; mocha green.js`,
    `mocha red.test.js | grep -E 'passing|failing'; mocha green.js`,
    '/usr/bin/python3 -m unittest nowhere 2>&1 | tail -3',
  ])('%s is red', async (command) => {
    expect(await run(files, command)).toMatchObject({ verdict: 'failed', exitCode: 1, failed: 1 })
  })

  test('summaries that a test prints still count for nothing', async () => {
    expect(await run(GREEN, 'true; mocha green.js | cat')).toMatchObject({ verdict: 'passed', passed: 1 })
  })
})

test.each(['mocha a.test.js b.test.js', 'jest --runInBand', 'jest --runInBand && mocha green.js'])(
  '%s is red when a test exits 0 after another has failed',
  async (command) => {
    // Jest runs the larger file first.
    const files = {
      'package.json': '{}',
      'green.js': `it('passes', () => {})`,
      'a.test.js': `describe('cart', () => { it('fails before the other file runs', () => { throw new Error('boom') }) })`,
      'b.test.js': `describe('cli', () => { it('exits', () => new Promise(() => process.exit(0))) })`,
    }
    expect(await run(files, command)).toMatchObject({ verdict: 'failed', exitCode: 1 })
  },
)

describe.each([
  {
    runner: 'mocha',
    command: 'mocha a.js',
    files: { 'a.js': ODD_NAME },
    failures: [{ name: 'two lines', message: 'Error: first' }, { name: 'next' }],
  },
  {
    runner: 'node',
    command: 'node --test --test-reporter=spec a.js',
    files: { 'a.js': `const { it } = require('node:test'); ${ODD_NAME}` },
    failures: [{ name: 'two lines' }, { name: 'next' }],
  },
  {
    runner: 'pytest',
    probe: `${PYTEST} --version`,
    command: PYTEST,
    files: { 'test_a.py': 'def test_a(): print("=== setup ===\\nrows: 0"); assert 0' },
    failures: [{ output: '=== setup ===\nrows: 0' }],
  },
  {
    runner: 'go',
    probe: 'go version',
    command: 'go test ./...',
    files: {
      'go.mod': 'module shop\n',
      'a_test.go': 'package shop\nimport "testing"\nfunc TestA(t *testing.T) { print("no newline"); t.Error("wrong") }',
    },
    failures: [{ name: 'TestA', place: 'a_test.go:3' }],
  },
])('$runner', ({ runner, probe = 'true', command, files, failures }) => {
  needs(runner, probe)

  test("a test's odd name or output hides no failure", async () => {
    expect(await run(files, command)).toMatchObject({ failed: failures.length, failures })
  })
})

describe('a runner that exits 0 before its failing test', () => {
  needs('pytest and make', `${PYTEST} --version && make --version`)
  const python = (exit) => `import os, pytest\ndef test_a(): pass\ndef test_b(): ${exit}\ndef test_c(): assert 1 == 2\n`
  const files = {
    'package.json': '{}',
    'test_exit.py': python('os._exit(0)'),
    'test_stop.py': python('pytest.exit("no db", returncode=0)'),
    'e.test.js': `it('a', () => {}); it('help', () => { process.exit(0) }); it('c', () => { throw new Error('x') })`,
    'check.sh': '"$@"',
    'test/a': '',
    Makefile: 'test:\n\tfalse\n',
  }

  test.each([
    [`sh check.sh ${PYTEST} test_exit.py`, /^pytest began/],
    [`sh check.sh ${PYTEST} -q test_stop.py`, /^pytest began/],
    ['sh check.sh jest -i', /^Jest began/],
    ['sh check.sh mocha e.test.js', /no summary/],
    ['make test', /^No tests ran: make/],
    ['no-such-runner | tee out.log', /^no-such-runner could not be run/],
  ])('%s is red, and says why', async (command, reason) => {
    expect(await run(files, command)).toMatchObject({
      verdict: 'failed',
      exitCode: 1,
      reason: expect.stringMatching(reason),
    })
  })
})
