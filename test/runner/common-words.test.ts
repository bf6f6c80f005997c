import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { log, LOGS, prefixed, SAMPLES, verdictOn } from './samples.ts'

const logsOf = (scenario) =>
  readdirSync(join(LOGS, 'common-words')).flatMap((file) =>
    file.endsWith(`-${scenario}.log`) ? `common-words/${file.slice(0, -'.log'.length)}` : [],
  )
const FAILURES = /exited 0, but its output shows failures/

describe('a runner with no format of its own, whose exit code is 0', () => {
  test.each(logsOf('pass'))('%s is green, beside a known runner too', (name) => {
    const command = /(\w+)-pass/.exec(name)[1]
    expect(verdictOn(log(name), 0, { command }).text).toMatch(/^✓ /)
    expect(verdictOn(log(name) + log('vitest/pass')).text).toMatch(/^✓ /)
  })

  test.each(logsOf('fail'))('%s is red, beside a known runner too', (name) => {
    const text = log(name)
    const labelled = prefixed('a:test: ', text) + prefixed('b:test: ', log('jest/pass'))
    for (const output of [text, text + log('vitest/pass'), log('pytest/pass') + text, labelled]) {
      expect(verdictOn(output).reason).toMatch(FAILURES)
    }
  })

  // QUnit reports an empty run as a failure.
  test.each(logsOf('zero').filter((name) => !name.includes('qunit')))('%s ran no tests', (name) => {
    expect(verdictOn(log(name))).toMatchObject({ verdict: 'failed', reason: expect.stringMatching(/^No tests ran/) })
    expect(verdictOn(log(name), 0, { allowEmpty: true }).verdict).toBe('passed')
    expect(verdictOn(log(name) + log(name.replace('zero', 'pass'))).verdict).toBe('passed')
  })

  test.each([
    ['uvu', 'uvu test'],
    ['gtest', './check'],
  ])('%s is red when a test exits 0', (name, command) => {
    expect(verdictOn(log(`common-words/${name}-exit`), 0, { command }).reason).toMatch(/no summary/)
  })

  test('test-unit, which is silent when its filter matches nothing, ran no tests', () => {
    expect(verdictOn('', 0, { command: 'ruby cart_test.rb -n /nothing/' }).reason).toBe('No tests ran')
    expect(verdictOn('', 0, { command: 'ruby cart_test.rb' }).verdict).toBe('passed')
  })

  // Swift, sbt and others, worded as in public logs or their documentation: a failing run, a passing one and an empty one.
  test.each([
    [
      'Executed 2 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds',
      'Executed 2 tests, with 0 failures (0 unexpected) in 0.1 (0.1) seconds',
      'Executed 0 tests, with 0 failures (0 unexpected) in 0.0 (0.0) seconds',
    ],
    [
      '✘ Test run with 2 tests failed after 0.001 seconds with 1 issue.',
      '✔ Test run with 2 tests passed after 0.001 seconds.',
      '✔ Test run with 0 tests passed after 0.001 seconds.',
    ],
    [
      '✘ Test run with 1 test in 0 suites failed after 0.001 seconds with 1 issue.',
      'Executed 9 tests, with 1 test skipped and 0 failures (0 unexpected) in 0.1 (0.1) seconds\n✔ Test run with 0 tests in 0 suites passed after 0.001 seconds.',
      '✔ Test run with 0 tests in 1 suite passed after 0.001 seconds.',
    ],
    [
      '[info] All tests passed.\n[error] (Test / test) sbt.TestsFailedException: Tests unsuccessful',
      '[info] No tests were executed.\n[info] Passed: Total 9, Failed 0, Errors 0, Passed 8, Skipped 1',
      '[info] No tests to run for Test / testQuick',
    ],
    ['00:01 +1 -1: Some tests failed.', '00:01 +2: All tests passed!', 'No tests ran.'],
    [
      '[info] Tests: succeeded 1, failed 1, canceled 0, ignored 0, pending 0',
      '[info] Tests: succeeded 2, failed 0, canceled 0, ignored 0, pending 0',
      '[info] Passed: Total 0, Failed 0, Errors 0, Passed 0',
    ],
    ['[ FAIL 1 | WARN 0 | SKIP 0 | PASS 1 ]', '[ FAIL 0 | WARN 1 | SKIP 0 | PASS 1 ]', '[ FAIL 0 | SKIP 2 | PASS 0 ]'],
    ['2 Tests 1 Failures 0 Ignored', '2 Tests 0 Failures 1 Ignored', '0 Tests 0 Failures 0 Ignored'],
    ['Ok: 1\nExpected Fail: 0\nFail: 1', 'Ok: 1\nExpected Fail: 1\nFail: 0', 'No tests defined.'],
    ['# TOTAL: 2\n# PASS:  1\n# FAIL:  1', '# TOTAL: 2\n# PASS:  1\n# XFAIL: 1\n# FAIL:  0', '# TOTAL: 0\n# PASS:  0'],
    ['Passed: 5 Failed: 1 Time: 1.2s', 'Passed: 5 Failed: 0 Time: 1.2s', 'Passed: 0 Failed: 0 Time: 1.2s'],
    ['passed 5 failed 1 in 2s', 'passed 5 failed 0 in 2s', 'passed 0 failed 0 in 2s'],
    ['3/5 tests passed', '1/12 tests passed\n12/12 tests passed', '0/0 tests passed'],
    ['[pass] adds\n[fail] totals : cart.lua:4', '[pass] adds\n[pass] fails on nil', '0 tests'],
    [
      '10 of 11 (91%) tests successful, 0 (0%) test skipped.',
      '10 of 10 (100%) tests successful, 1 (9%) test skipped.',
      'No tests run, 0 (100%) skipped.',
    ],
    ['Passed 11 of 12 tests', '2 skipped, 5/7 passed', 'Passed 0 of 0 tests'],
    ['999/1,000 tests passed', '1,000 tests passed', '1,000 tests, 1,000 skipped'],
    [
      'Ran 2 tests, 1 results as expected, 1 unexpected (2026-01-01 10:00:00+0000, 0.1 sec)',
      'Ran 2 tests, 2 results as expected, 0 unexpected (2026-01-01 10:00:00+0000, 0.1 sec)',
      'Ran 0 tests, 0 results as expected, 0 unexpected (2026-01-01 10:00:00+0000, 0.1 sec)',
    ],
    [
      'Running 2 test cases...\n*** 2 failures are detected in the test module "cart"',
      'Running 2 test cases...\n*** No errors detected',
      'Running 0 test cases...',
    ],
    ['4 tests, 0 failures, 1 error.', '4 tests ran with no failures', '2 scenarios (2 undefined)'],
  ])('%j is red', (failing, passing, empty) => {
    expect(verdictOn(`${failing}\n`).reason).toMatch(FAILURES)
    expect(verdictOn(`${passing}\n`).verdict).toBe('passed')
    expect(verdictOn(`${empty}\n`).reason).toMatch(/^No tests ran/)
  })

  test.each([
    'running 3 tests\n',
    'running 3 tests\nall is well\n',
    'running 1 test\ntest cart ... ok\n1 passed, 0 failed\n',
    'Running 3 tests\n',
    '  ✔ reports 1 failed test\n',
    'total 0\n',
    'test_failure_2\ntestFailed3\nPASS: 2 tests\nPASS: failure case 2\ntest case 2 fails\nfailure case 3\n',
    'Running 2 tests\nError: 404\n2 tests passed\n',
    '3/5 tests passed, 2 skipped\n',
    'Test 1 of 3 passed\n',
    '[3/5] 3 tests passed\n',
    '[FAIL] connect to the cache\n',
    'FAIL: retry\nPASS: retry\n2 tests passed\n',
    'form: 2 errors\n12 tests passed\n',
    '3 problems (0 errors, 3 warnings)\n',
    'attempt 1 failed\n2 jobs failed\nGET /tests 500\n',
    'Failed to load config, using 2 defaults\n',
    `1 failed\n${'a line of output\n'.repeat(30)}`,
  ])('%j is green', (text) => expect(verdictOn(text, 0, { command: './check' }).verdict).toBe('passed'))

  test.each([
    '[worker] batch done: 10 succeeded, 3 failed',
    'INFO: 3 failed',
    '[WARN] health check 1 failed',
    '2026-01-02 10:00:01 health checks: 3 passed, 1 failed',
    'Validation failed: 2 errors',
    'Failed: 404',
    'Connection test failed',
    'status: failed',
    'total=5 failed=2',
    'Completed 500 Error in 3ms',
    'Found 2 errors in 1 file (checked 3 source files)',
  ])("an application's %j is no summary of tests that passed", (line) => {
    for (const passing of [log('vitest/pass'), log('jest/pass'), log('pytest/pass')]) {
      expect(verdictOn(`${line}\n${passing}${line}\n`).verdict).toBe('passed')
    }
    expect(verdictOn(`${line}\n12 tests passed\n${line}\n`).verdict).toBe('passed')
  })

  test.each([
    '{ total: 5, failed: 2 }',
    '  failed: 2,',
    'POST /test/fail 500',
    'Test 2 failed, retrying',
    'Total issues: 0',
  ])('%j is no summary, even as the last line', (line) => expect(verdictOn(`${line}\n`).verdict).toBe('passed'))

  test.each(['Failed: 2\nPassed: 5\n', '2 failed\n5 passed\n', '[cart] Failed: 2\n[cart] Passed: 5\n'])(
    '%j is red, beside a known runner too',
    (text) => {
      for (const output of [text, log('vitest/pass') + text]) expect(verdictOn(output).reason).toMatch(FAILURES)
    },
  )

  test.each(['cart: 3 failed\n', 'Result: FAIL\n', '1 failed\na\nb\nc\n3 passed\n'])(
    '%j is red where no known runner ran',
    (text) => expect(verdictOn(text).reason).toMatch(FAILURES),
  )

  test.each(['vitest', 'jest', 'pytest', 'mocha'])("what a test prints inside %s's run is not believed", (runner) => {
    const text = log(`${runner}/pass`).replace(/^.*INSERT INTO.*\n|^collected .*\n/m, '$&2 tests, 1 failure.\n')
    expect(text).toContain('1 failure.')
    for (const label of ['', '[0] ']) expect(verdictOn(prefixed(label, text)).verdict).toBe('passed')
  })
})

describe('beside a known runner that passed', () => {
  const verdictOf = (command, ...parts) => verdictOn(parts.join(''), 0, { command }).verdict
  const CART = 'cart: 3 failed\n'

  test.each(SAMPLES.filter(({ name }) => name.endsWith('/pass')))(
    'a failure before or after $name is red',
    ({ text }) => {
      for (const failing of [
        CART,
        'cart: 3 errors\n',
        log('common-words/gtest-fail'),
        log('common-words/catch2-fail'),
      ]) {
        expect([verdictOf('./check', failing, text), verdictOf('./check', text, failing)]).toEqual(['failed', 'failed'])
      }
    },
  )

  test('a failure is red however much output follows it, and outside labelled output', () => {
    const noise = 'a line of output\n'.repeat(50_000)
    const labelled = prefixed('web:test: ', log('vitest/pass'))
    for (const failing of [CART, log('common-words/ava-fail'), log('common-words/uvu-fail')]) {
      expect(verdictOf('./check', failing, noise, log('vitest/pass'))).toBe('failed')
      expect(verdictOf('./check', labelled, failing)).toBe('failed')
    }
  })

  test("a count is an application's where the command runs nothing but chores and runners", () => {
    expect(verdictOf('tsc && node scripts/seed.js && vitest run', CART, log('vitest/pass'))).toBe('passed')
    expect(verdictOf('node cart.js && vitest run', CART, log('vitest/pass'))).toBe('failed')
    const [quiz, ava] = ['2 checks failed\n', log('common-words/ava-pass')]
    expect(verdictOf('ava && vitest run', quiz, ava, log('vitest/pass'))).toBe('passed')
    expect(verdictOf('ava || true; ava', quiz, ava)).toBe('failed')
    expect(verdictOf('./cart; ava', CART, ava)).toBe('failed')
  })

  test.each([
    ['./check', 'check', '#!/bin/sh\n./cart\nava\n', 'failed'],
    ['sh check', 'check', 'set -e\n./cart | tee log\nava\n', 'failed'],
    ['./check', 'check', '#!/bin/sh\nset -eu\n./cart\nava\n', 'passed'],
    ['./check', 'check', '#!/bin/sh\nset -eu\nif ./cart; then echo fine; fi\nava\n', 'failed'],
    ['./check', 'check', '#!/bin/sh\nset -eu\npython3 check\n', 'failed'],
    ['python3 check.py', 'check.py', 'os.system("./cart")\nos.system("ava")\n', 'failed'],
    ['rake', 'Rakefile', '', 'failed'],
    ['make test', 'Makefile', 'test:\n\t-./cart\n\tava\n', 'failed'],
    ['make test', 'Makefile', 'test:\n\t./cart\n\tava\n', 'passed'],
  ])("a count that may be a later run's output, from %s whose %s is %j, has %s", (command, file, text, verdict) => {
    const cwd = mkdtempSync(join(tmpdir(), 'steps-'))
    onTestFinished(() => rmSync(cwd, { recursive: true }))
    writeFileSync(join(cwd, file), text)
    for (const output of [CART + log('common-words/ava-pass'), `${log('unittest/pass')}cart: 3 failed, 2 passed\n`]) {
      expect(verdictOn(output, 0, { command, cwd }).verdict).toBe(verdict)
    }
  })

  test("what follows unittest's summary is its tests' output only where no exit code may be lost", () => {
    for (const late of ['import: 3 passed; 2 failed\n', 'cart: 3 errors\n']) {
      expect(verdictOf('./check', log('unittest/pass'), late)).toBe('failed')
      expect(verdictOf('python -m unittest', log('unittest/pass'), late)).toBe('passed')
    }
  })

  test("node:test's TAP doesn't hide another producer's", () => {
    expect(verdictOn(log('node-test/pass') + log('bats/pass'))).toMatchObject({ verdict: 'passed', passed: 53 })
    expect(verdictOf('./check', log('node-test/pass'), '1..3\nok 1 a\n')).toBe('failed')
  })
})

test.each(['jest', 'vitest', 'go'])('an empty run of %s is green only beside a runner that ran tests', (runner) => {
  const empty = prefixed('docs:test: ', log(`${runner}/zero`))
  const tasks = ' Tasks:    2 successful, 2 total\n'
  for (const other of ['ava', 'uvu']) {
    const ran = prefixed('cart:test: ', log(`common-words/${other}-pass`))
    expect(verdictOn(empty + ran + tasks).text).toBe('✓ Passed in 1.0s (the output states no counts)')
  }
  expect(verdictOn(empty + prefixed('cart:test: ', log('common-words/uvu-zero')) + tasks).reason).toBe('No tests ran')
})

test("an empty run doesn't take the dots of the runner before it for its own", () => {
  for (const empty of [log('mocha/zero'), '\n\n  0 passing (1ms)\n']) {
    expect(verdictOn(log('common-words/lab-pass') + empty).verdict).toBe('passed')
    expect(verdictOn(log('common-words/lab-fail') + empty).verdict).toBe('failed')
  }
})

test.each([
  ['vitest-bench', 'passed'],
  ['vitest1-bench', 'passed'],
  ['vitest-bench-fail', 'failed'],
])('%s has %s', (name, verdict) => {
  const text = log(`bench/${name}`)
  expect(verdictOn(text, 0, { command: 'vitest bench' }).verdict).toBe(verdict)
  expect(verdictOn(text.split('BENCH')[0], 0, { command: 'vitest bench' }).verdict).toBe('failed')
})
