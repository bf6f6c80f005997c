import { describe, expect, test } from 'vitest'
import { log, SAMPLES, verdictOn } from './samples.ts'
import { FAKES } from './suites/javascript.ts'

const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('')
const mochaRun = (failures) =>
  `  1 passing (1ms)\n  ${failures.length} failing\n\n` +
  failures
    .map((message, index) => `  ${index + 1}) case ${index}:\n     ${message}\n      at test/a.js:${index + 1}:1\n`)
    .join('')

describe('summaries that a test printed', () => {
  test.each(SAMPLES.filter(({ name }) => name.endsWith('/fail')))('a whole $name log in a passing test', ({ text }) => {
    const quoting = log('vitest/pass').replace('[db] INSERT INTO items VALUES (7)', () => `${text}\n`)
    // Vitest doesn't mark where a test's output ends, so a log of its own can't be told from a second run.
    if (!text.includes('vitest run')) expect(verdictOn(quoting)).toMatchObject({ verdict: 'passed', passed: 50 })
    else expect(verdictOn(quoting).verdict).toBe('failed')
  })

  test.each(['[0] ======= 7 failed in 0.10s =======', 'TAP version 13\nnot ok 1 - total', '  3 skipped'])(
    '%j',
    (printed) => {
      const text = log('mocha/pass').replace('[db] INSERT INTO items VALUES (7)', `${printed}\n`)
      expect(verdictOn(text)).toMatchObject({ verdict: 'passed', passed: 50, skipped: 1 })
    },
  )

  test('a green one hides no real failure', () => {
    const fake = 'Test Suites: 1 passed, 1 total\nTests:       9 passed, 9 total\n'
    const text = log('jest/fail').replace('PASS test/items', `${fake}PASS test/items`)
    expect(verdictOn(text + fake)).toMatchObject({ verdict: 'failed', failed: 2 })
  })

  test('with no other summary to believe, they count', () => {
    expect(verdictOn(`${FAKES}\n`).verdict).toBe('failed')
  })

  test('a run alongside another is not taken for its output', () => {
    const [start, rest] = log('pytest/pass').split(/(?<=collected 51 items\n)/)
    expect(verdictOn(start + log('playwright/fail') + rest)).toMatchObject({
      verdict: 'failed',
      passed: 100,
      failed: 2,
    })
  })
})

describe('with exit code 0', () => {
  test.each([
    'vitest/exit-nonzero',
    'go/exit-nonzero',
    ...SAMPLES.flatMap(({ name }) => (/load-error/.test(name) ? name : [])),
  ])('%s is red', (name) => expect(verdictOn(log(name))).toMatchObject({ verdict: 'failed', exitCode: 1 }))

  test('a run that reported a failure and broke off is red', () => {
    expect(verdictOn(log('node-test/fail').split('# Subtest: adds item 3')[0]).verdict).toBe('failed')
  })

  test.each(['pytest', 'minitest'])('an interrupted %s run is red, though its summary is green', (runner) => {
    expect(verdictOn(log(`interrupted/${runner}`), 0, { allowEmpty: true }).verdict).toBe('failed')
  })

  test('an unknown runner is green, and claims no counts', () => {
    expect(verdictOn('3 checks, error handling fine\n')).toMatchObject({
      verdict: 'passed',
      passed: null,
      failed: null,
    })
  })

  test('all skipped is red, unless empty runs are allowed', () => {
    const text = '  0 passing (1ms)\n  3 pending\n'
    expect(verdictOn(text).text).toContain('No tests ran: all were skipped')
    expect(verdictOn(text, 0, { allowEmpty: true }).verdict).toBe('passed')
  })

  test.each([
    ['go test -list . ./...', 'TestTotal\nok  \tshop\t0.002s\n'],
    ['pytest --collect-only -q', 'test_cart.py::test_total\n\n1 test collected in 0.01s\n'],
    ['rspec --dry-run', '.\nFinished in 0.1 seconds\n1 example, 0 failures\n'],
    ['vitest list', 'cart.test.ts > total\n'],
    ['npm test -- --help', 'mocha [spec..]\n'],
    ['./check', 'Usage: check [file]\n'],
  ])('%s gets no verdict, and its output is shown', (command, text) => {
    expect(verdictOn(text, 0, { command })).toMatchObject({
      verdict: null,
      exitCode: 0,
      passed: null,
      text: text.trim(),
    })
  })

  test('-h with a value names a host, and asks for no help', () => {
    expect(verdictOn('ok\n', 0, { command: 'psql -h localhost -f check.sql' }).verdict).toBe('passed')
  })

  test("a file that node:test's filter emptied is no test", () => {
    const text = log('node-test-spec/zero')
      .replace('ℹ tests 0', '✔ a.test.js (41.2ms)\nℹ tests 1')
      .replace('pass 0', 'pass 1')
    expect(verdictOn(text, 0, { command: 'node --test --test-name-pattern=x' })).toMatchObject({
      verdict: 'failed',
      passed: 0,
    })
    expect(verdictOn(text, 0, { command: 'node --test' })).toMatchObject({ verdict: 'passed', passed: 1 })
  })

  test.each([
    'testing: warning: no tests to run\nPASS\nok  \tshop\t0.002s\n',
    '\tshop\t\tcoverage: 0.0% of statements\n',
  ])('go test ran nothing when it prints %j', (text) => expect(verdictOn(text).reason).toBe('No tests ran'))

  test('a flag of an earlier command makes no listing', () => {
    expect(verdictOn(log('go/zero'), 0, { command: 'tool --list && go test ./...' }).verdict).toBe('failed')
  })
})

describe('red output', () => {
  test('shows one cause once, and the odd one out', () => {
    const verdict = verdictOn(mochaRun([...Array(500).fill('Error: connect ECONNREFUSED'), 'Error: odd one']), 1)
    expect(verdict.text.match(/ECONNREFUSED/g)).toHaveLength(1)
    expect(verdict.text).toMatch(/The same in 499 more[^]*odd one/)
  })

  test('takes failures that differ only in a random port for one, but not those of two services', () => {
    const ports = [40_001, 51_234, 5432, 6379]
    const { failures } = verdictOn(mochaRun(ports.map((port) => `Error: connect ECONNREFUSED 127.0.0.1:${port}`)), 1)
    expect(failures.map(({ count }) => count)).toEqual([2, 1, 1])
  })

  test('keeps the odd one out when hundreds before it differ only in their values', () => {
    const many = Array.from({ length: 300 }, (_, index) => `Error: expected ${index} to be 'item ${index}'`)
    expect(verdictOn(mochaRun([...many, 'Error: odd one']), 1).text).toMatch(
      /expected 0 [^]*odd one[^]*These failed too/,
    )
  })

  test.each([
    ['Expected: ', 'Received: '],
    ['-', '+'],
    [' left: ', 'right: '],
  ])('keeps the place where two long values differ, after %j', (one, other) => {
    const value = (middle) => 'a'.repeat(5000) + middle + 'b'.repeat(5000)
    const { text } = verdictOn(mochaRun([`Error\n${one}${value('OLD')}\n${other}${value('NEW')}`]), 1)
    expect(text).toMatch(/…a{40}OLDb{40}…\n.*…a{40}NEWb{40}…/)
  })

  test('names every failing test before it spends room on details', () => {
    const { text } = verdictOn(
      mochaRun(Array.from({ length: 300 }, (_, index) => `Error: ${index} ${'é'.repeat(300)}`)),
      1,
    )
    expect(Buffer.byteLength(text)).toBeLessThan(8000)
    expect(new Set(text.match(/case \d+$/gm)).size).toBe(300)
  })

  test('stays under 8 KB when the names alone are too many, and says how many failures were cut', () => {
    const { text } = verdictOn(
      mochaRun(Array.from({ length: 900 }, (_, index) => `Error: ${index} ${'é'.repeat(30)}`)),
      1,
    )
    expect(Buffer.byteLength(text)).toBeLessThan(8000)
    expect(text.match(/^ *test\/a\.js/gm).length + Number(/(\d+) more failures cut/.exec(text)[1])).toBe(900)
  })

  test('keeps the change in the middle of a long diff', () => {
    const same = lines(400, (index) => `        "row ${index}"`)
    const { text } = verdictOn(mochaRun([`AssertionError\n${same}      -  "old"\n      +  "new"\n${same}`]), 1)
    expect(text).toMatch(/"old"\n.*"new"/)
    expect(text.length).toBeLessThan(800)
  })

  test('shortens paths in a stack, and none in a value', () => {
    const [failure] = verdictOn(
      mochaRun(["Error: '/app/a' is not 'a'\n      at total (/app/lib/app/cart.js:9:3)"]),
      1,
    ).failures
    expect(failure.message).toMatch(/'\/app\/a' is not 'a'\n.*\(lib\/app\/cart\.js:9/)
  })

  test("keeps lines that look labelled, and an unknown runner's few alike lines", () => {
    expect(verdictOn(mochaRun(['Error: rows differ\n[0] 4150']), 1).text).toContain('[0] 4150')
    expect(verdictOn('case 1 is wrong\ncase 7 is wrong\n', 1).excerpt).toBe('case 1 is wrong\ncase 7 is wrong')
  })

  test('finds a crash in the middle of a noisy log', () => {
    const noise = lines(20_000, (index) => (index % 50 ? `GET /items/${index} 200` : `ERROR retrying ${index}`))
    const crash =
      'TypeError: cart is undefined\n    at total (/app/lib/cart.js:9:3)\n    at run (node:internal/main:1:1)\n'
    const { text } = verdictOn(`${noise}${crash}${noise}done\n`, 1)
    expect(text).toMatch(/TypeError: cart is undefined\n.*lib\/cart\.js:9[^]*done/)
    expect(text).not.toContain('node:internal')
  })

  test('shows a crashed package beside the failures of another', () => {
    const { text } = verdictOn(`${log('jest/fail')} RUN  v4.1.12 /app\nFATAL ERROR: JavaScript heap out of memory\n`, 1)
    expect(text).toMatch(/builds the invoice[^]*out of memory/)
  })

  test("reads Rails' format", () => {
    const verdict = verdictOn(
      `Running 3 tests in parallel using 2 processes
Run options: --seed 1

# Running:

.F

Failure:
RobotsTest#test_disallows_staging [test/robots_test.rb:12]:
Expected "" to include "Disallow: /".

bin/rails test test/robots_test.rb:9

E

Error:
CartTest#test_total:
NoMethodError: undefined method 'cents' for nil
    app/models/cart.rb:4:in 'Cart#total'
    test/cart_test.rb:7:in 'block in <class:CartTest>'

bin/rails test test/cart_test.rb:6

Finished in 0.1s, 30.0 runs/s, 20.0 assertions/s.
3 runs, 2 assertions, 1 failures, 1 errors, 0 skips
`,
      1,
    )
    expect(verdict).toMatchObject({ passed: 1, failed: 2, excerpt: '' })
    expect(verdict.failures).toMatchObject([
      {
        name: 'RobotsTest#test_disallows_staging',
        place: 'test/robots_test.rb:12',
        message: 'Expected "" to include "Disallow: /".',
      },
      {
        name: 'CartTest#test_total',
        place: 'test/cart_test.rb:7',
        message: expect.stringContaining('app/models/cart.rb:4'),
      },
    ])
  })

  test("finds cargo's panic when stderr overtook stdout", () => {
    const panic = "thread 'total' panicked at src/lib.rs:2:49:\n4150 is not 4200\n"
    const summary = 'test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out'
    const text = `running 1 test\n${panic}test total ... printed\nFAILED\nfailures:\n    total\n${summary}\n`
    expect(verdictOn(text, 101).failures).toMatchObject([{ place: 'src/lib.rs:2', message: '4150 is not 4200' }])
  })

  test('names the go test that hung', () => {
    const { text } = verdictOn(
      '=== RUN   TestQuick\n--- PASS: TestQuick (0.00s)\n=== RUN   TestStuck\nsignal: interrupt\n',
      124,
    )
    expect(text).toContain('Timed out after 5s at TestStuck')
  })
})
