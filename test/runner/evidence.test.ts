import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { log, prefixed, SAMPLES, verdictOn } from './samples.ts'

/** For each runner: the line that ends its first test, and the first line of its summary. */
const LANDMARKS = {
  bats: [/^ok /, /^(?:not )?ok (?:4 .*\n(?![^])|6 )/],
  bun: [/^\(pass\)|^\[db\]/, /^ \d+ pass$/],
  cargo: [/^test \S+ \.\.\. /, /^test result: /],
  ctest: [/ Test #\d+: /, /% tests passed/],
  dart: [/^00:00 \+1/, /: (?:All tests|Some tests)/],
  deno: [/ \.\.\. (?:ok|FAILED)/, /^(?:ok|FAILED) \|/],
  dotnet: [/^ {2}(?:Passed|Skipped|Failed) /, /^(?:Passed!|Failed!|Test Run )/],
  exunit: [/^[*.]|^ {2}\* test/, /^\d+ tests?, /],
  go: [/^--- /, /^(?:ok {2}|FAIL)\t/],
  gradle: [/^> Task :test\b/, /^BUILD |^\d+ tests completed/],
  jest: [/^(?:PASS|FAIL) |^ {2}console\./, /^Test Suites: /],
  maven: [/Time elapsed/, /Skipped: \d+$/],
  minitest: [/^[.FES]/, /^\d+ runs, /],
  mocha: [/^ {2}(?:✔|1\)) /, /^ {2}\d+ passing/],
  nextest: [/^ +(?:PASS|FAIL) \[/, /^ +Summary \[/],
  'node-test': [/^(?:not )?ok /, /^# tests /],
  'node-test-spec': [/^[✔✖] /, /^ℹ tests /],
  pest: [/^ {2}[✓⨯]/, /^ {2}Tests: /],
  phpunit: [/^[.F]|^ [✔✘] /, /^OK \(|^Tests: /],
  playwright: [/^ {2}[✓✘] /, /^ {2}\d+ (?:passed|failed|flaky|skipped)/],
  pytest: [/^\S+\.py [.F]/, /^=+ \d+ (?:passed|failed)/],
  rspec: [/^[.F]/, /^\d+ examples, /],
  unittest: [/^[.F]/, /^(?:OK|FAILED)\b/],
  vitest: [/^ [✓❯] |^stdout \| /, /^ Test Files /],
}

/** Every log that is cut after its first test and before its summary. */
const CUTS = SAMPLES.filter(({ name }) => /\/(?:pass|fail)/.test(name) && name !== 'go/pass').flatMap(
  ({ name, text }) => {
    const lines = text.replaceAll(/\p{Cc}\[[\d;]*m/gu, '').split(/(?<=\n)/)
    const find = (pattern) =>
      lines.findIndex(
        (_, at) => new RegExp(pattern, 'm').exec(lines.slice(at, at + 2).join(''))?.index < lines[at].length,
      )
    const [first, summary] = LANDMARKS[name.split('/').at(-2)].map(find)
    // A quiet reporter may say nothing of its tests before its summary.
    if (first < 0 && name.startsWith('agent-mode')) return []
    if (first < 0 || summary <= first) throw new Error(`${name} lacks its landmarks`)
    return { name, head: (count) => lines.slice(0, count).join(''), min: first + 1, max: summary }
  },
)

test.each(CUTS)('$name, cut after its first test and before its summary, is never green', ({ head, min, max }) => {
  const property = fc.property(fc.integer({ min, max }), fc.constantFrom('', 'web:test: '), (count, label) => {
    expect(verdictOn(prefixed(label, head(count)), 0, { command: './check' })).toMatchObject({
      verdict: 'failed',
      exitCode: 1,
    })
  })
  fc.assert(property, {
    seed: 14,
    numRuns: 60,
    examples: [
      [min, ''],
      [max, ''],
    ],
  })
})

describe('with exit code 0, red', () => {
  const cutPytest = log('pytest/pass').split('tests/test_items.py .')[0]
  const cutMocha = log('mocha/pass').split('  ✔ adds item 3')[0]

  test.each([
    ['a lone summary with failures', '9 examples, 3 failures\n', { passed: 6, failed: 3 }],
    ["a script's own summary with failures", 'shop: 3 passed, 1 failed\n', { passed: 3, failed: 1 }],
    ['a bare summary before a passing run', `9 examples, 3 failures\n${log('mocha/pass')}`, { failed: 3 }],
    ['a bare summary after a passing run', `${log('unittest/pass')}2 failed, 1 passed in 0.1s\n`, { failed: 2 }],
    ['a filtered failing run before its like', `..F\n9 examples, 3 failures\n${log('rspec/pass')}`, { failed: 3 }],
    ["PHPUnit's failures", 'F.\n\nFAILURES!\nTests: 2, Assertions: 2, Failures: 1.\n', { passed: 1, failed: 1 }],
    ["Elixir 1.20's failures", 'Result: 5/6 passed, 2 skipped\nFailed: 1 test\n', { passed: 5, failed: 1, skipped: 2 }],
    [
      "Microsoft.Testing.Platform's failures",
      'failed Totals (13ms)\n  4150 is not 4200\n\nTest run summary: Failed!\n  total: 3\n  failed: 1\n  succeeded: 2\n  skipped: 0\n',
      { passed: 2, failed: 1, failures: [{ name: 'Totals', message: '4150 is not 4200' }] },
    ],
    [
      'the failures that Maven was told to ignore',
      '[ERROR] Failures: \n[ERROR]   CartTest.addsTax:7 expected:<4400>\n[INFO] \n[ERROR] Tests run: 32, Failures: 1, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS\n',
      { passed: 31, failures: [{ name: 'CartTest.addsTax', message: 'expected:<4400>' }] },
    ],
    ['a run that broke off before another passed', cutPytest + log('vitest/pass'), { reason: /^pytest began/ }],
    [
      'a run that broke off after another passed',
      log('vitest/pass') + cutMocha,
      { reason: /tests under way and no summary/ },
    ],
    ['TAP with fewer results than its plan', 'ok 1 a\nok 2 b\n1..3\n', { reason: /TAP producer began/ }],
    ['TAP that bailed out', '1..1\nok 1 a\nBail out! no database\n', { reason: /TAP producer began/ }],
    ['a Go test that ended the process', '=== RUN   TestA\nok  \tshop\t0.1s\n', { reason: /^go test began/ }],
    ['an aborted .NET run', `${log('dotnet/pass')}Test Run Aborted.\n`, { reason: /^dotnet test began/ }],
    ['a missing runner', 'bash: line 1: busted: command not found\n', { reason: /^busted could not be run/ }],
    [
      'a missing runner beside a passing one',
      `sh: 1: pytest: not found\n${log('mocha/pass')}`,
      { reason: /^pytest could/ },
    ],
    ['a missing module', '/usr/bin/python3: No module named pytest\n', { reason: /^pytest could not be run/ }],
    [
      'Turborepo with no such task',
      ' WARNING  No tasks were executed as part of this run.\n',
      { reason: /^No tests ran/ },
    ],
    ['Nx with no such target', ' NX   No tasks were run\n', { reason: /^No tests ran/ }],
    ['failures that Nx labels', `> nx run cart:test\n${prefixed('cart: ', log('vitest/fail'))}`, { failed: 2 }],
    ["an unknown runner's one count", '  ✘ [fail]: totals\n  ─\n\n  1 test failed\n', {}],
    ["an unknown runner's list of counts", '6 tests, 9 assertions, 1 failures, 0 errors, 0 pendings\n83% passed\n', {}],
    ["an unknown runner's counts and time", 'DONE 12 tests, 2 failures in 0.4s\n', {}],
    ["an unknown runner's counts in brackets", '3 scenarios (1 failed, 2 passed)\n', {}],
    ['dots that begin with skipped tests', 'ss.ssss.....sss\n', { reason: /tests under way/ }],
    ['dots that run into a path', '............/app/cart.py:5: Warning\n', { reason: /tests under way/ }],
    ['a runner that was killed', 'checking the cart\nKilled\n', { reason: /"Killed" before any summary/ }],
    ['a crash', './ci: line 2:  41 Segmentation fault      ./check | tee log\n', { reason: /"Segmentation fault"/ }],
    ['an idle make', "make: Nothing to be done for 'check'.\n", { reason: /make had nothing to do for check/ }],
  ])('%s', (_, text, { reason, ...facts }) => {
    const verdict = verdictOn(text)
    expect(verdict).toMatchObject({ verdict: 'failed', exitCode: 1, ...facts })
    expect(verdict.reason).toMatch(reason ?? /exited 0, but its output shows failures/)
  })

  test.each([
    ['bundle exec rspec -fd', 'Cart\n  adds tax\n'],
    ['mocha --reporter spec', '\n\n  cart\n'],
    ['make test', 'jest | tee log\n'],
    ['npx mocha', '\n\n'],
    ['npm test', '> shop@1.0.0 test\n> jest\n'],
    ['mocha && vitest run', cutMocha + log('vitest/pass')],
  ])('%s, whose runner gave no summary', (command, text) => {
    expect(verdictOn(text, 0, { command }).reason).toMatch(
      /^(?:RSpec|Mocha|Jest) (?:began and didn't finish|printed no summary)/,
    )
  })
})

describe('with exit code 0, green', () => {
  test.each([
    ['./check', '.....\n\n5 scenarios (5 passed)\n'],
    ['./check', '\n\n  ✔ adds tax\n  ─\n\n  1 test passed\n'],
    ['./check', 'PASS test/a.js\nPASS test/b.js\nAll good\n'],
    ['./check', './configure\n... waiting\n.env loaded\n'],
    ['./check', 'sh: 1: tput: not found\n12 checks, all fine\n'],
    ['./check', 'retried 3 failed requests\n2 expected failures\n5 checks, 0 failures\n'],
    ['./check', '12 checks, all fine\n./check: line 9:  41 Killed                  ./server\n'],
    ['make build && ./check', "make: Nothing to be done for 'build'.\n"],
    ['pytest -qq', `${'.'.repeat(72)} [ 90%]\n........ [100%]\n`],
    ['jest --json --outputFile=out.json', 'Test results written to: out.json\n'],
    ['node --test --test-reporter=dot', '....\n'],
    ['go test -json ./...', '{"Action":"pass","Package":"shop"}\n'],
    ['command -v pytest && ./check', '/usr/bin/pytest\n'],
  ])('%s, printing %j, counts nothing', (command, text) => {
    expect(verdictOn(text, 0, { command }).text).toMatch(/^✓ Passed in 1.0s \(the output states no counts\)$/)
  })

  test.each(['rspec', 'unittest', 'mocha', 'minitest', 'pytest'])(
    'a summary inside a run of %s is not believed',
    (runner) => {
      const lines = log(`${runner}/pass`).split(/(?<=\n)/)
      const at = lines.findLastIndex((line) => /^\.|✔|^collected/.test(line)) + (runner === 'pytest' ? 1 : 0)
      const text = lines.toSpliced(at, 0, '9 examples, 3 failures\nsh: 1: git: not found\n').join('')
      expect(verdictOn(text)).toMatchObject({ verdict: 'passed', passed: 50 })
    },
  )

  test.each([
    ['ok 1 a\nok 2 b # TODO later\nnot ok 3 c # TODO\n1..3\n', { passed: 1, skipped: 2 }],
    ['3 doctests, 4 tests, 0 failures (2 excluded)\n', { passed: 7, skipped: 2 }],
    ['Test summary: total: 4, failed: 0, succeeded: 3, skipped: 1, duration: 1.0s\n', { passed: 3, skipped: 1 }],
    [
      `${'..\nFinished in 1 second (files took 1 second to load)\n2 examples, 0 failures\n'.repeat(2)}4 examples, 0 failures\n`,
      { passed: 4 },
    ],
    ['100% tests passed out of 4\n', { passed: 4 }],
  ])('%j has its counts', (text, counts) => expect(verdictOn(text)).toMatchObject({ verdict: 'passed', ...counts }))
})

test("RSpec's pending example is not taken for Mocha's failure", () => {
  expect(verdictOn(log('agent-mode/vitest/pass') + log('rspec/pass'))).toMatchObject({ verdict: 'passed', passed: 100 })
})

test.each(['F', 'E', 'FF'])('a test that prints %s is not taken for a failure', (line) => {
  expect(verdictOn(`${line}\n${log('node-test-spec/pass')}`)).toMatchObject({ verdict: 'passed', passed: 50 })
})

test("an option for listing that is another program's changes no verdict", () => {
  const command = 'vitest run && npm pack --dry-run'
  expect(verdictOn(log('vitest/pass'), 0, { command })).toMatchObject({ verdict: 'passed', passed: 50 })
  expect(verdictOn(log('vitest/pass').split(' Test Files')[0], 0, { command }).verdict).toBe('failed')
})

test('go test -json is read like -v, however its packages mix', () => {
  const events = (Package, ...lines) =>
    lines.map((line) => JSON.stringify({ Action: 'output', Package, Output: `${line}\n` }))
  const cart = events(
    'cart',
    '=== RUN   TestTax',
    '    cart_test.go:7: got "1"',
    '--- FAIL: TestTax (0.00s)',
    'FAIL\tcart\t0.1s',
  )
  const shop = events('shop', '=== RUN   TestOpen', '--- PASS: TestOpen (0.00s)', 'PASS', 'ok  \tshop\t0.1s')
  expect(verdictOn(cart.flatMap((event, at) => [event, shop[at]]).join('\n'))).toMatchObject({
    verdict: 'failed',
    passed: 1,
    failures: [{ name: 'cart > TestTax', place: 'cart_test.go:7' }],
  })
  expect(verdictOn(shop.join('\n'))).toMatchObject({ verdict: 'passed', passed: 1 })
})

test("Gradle's failures need no excerpt, wherever it says that its task failed", () => {
  const text = log('gradle/fail-terse').replace(' FAILED\n', '\n').replace('FAILURE: ', '> Task :test FAILED\n$&')
  expect(verdictOn(text, 1)).toMatchObject({ failed: 2, excerpt: '' })
})

test("an unknown runner's log that fits is shown whole and in order", () => {
  const lines = Array.from({ length: 10 }, (_, index) => [
    `request ${index} done`,
    `  ${index}) case ${index}`,
    '     wanted 1',
  ])
  expect(verdictOn(lines.flat().join('\n'), 2).excerpt).toBe(lines.flat().join('\n'))
})

test('each of ten ExUnit failures is named, among log lines', () => {
  const failure = (n) =>
    `\n11:36:48.194 [info] request done\n\n  ${n}) test case ${n} (CartTest)\n     test/cart_test.exs:${n}0\n     left:  ${n}\n\n`
  const text = `${Array.from({ length: 10 }, (_, n) => failure(n + 1)).join('')}....\n32 tests, 10 failures\n`
  expect(verdictOn(text, 2).failures).toMatchObject(
    Array.from({ length: 10 }, (_, n) => ({ name: `case ${n + 1} (CartTest)`, message: `left:  ${n + 1}` })),
  )
})
