import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { inheritedFilters, isRunnerVariable } from '../../lib/runner/approvals/runner-variables.ts'
import { sandbox } from '../support/sandbox.ts'
import { config, inRepository } from './support.ts'

const FILES = {
  'harness.config.yaml': { test: 'true' },
  'test/cart.test.js': 'one\ntwo\n',
  'test/[id].test.js': 'id\n',
  'node_modules/x/x.test.js': '',
}

async function approved(files = FILES) {
  const shop = sandbox().repository(files)
  await shop.json('approve', '--yes')
  return shop.commit()
}

test('a changed or deleted test makes a passing run red, until it is approved', async () => {
  const shop = await approved()
  shop.write({ 'test/cart.test.js': 'weakened\n', 'test/new.test.js': '' })
  rmSync(join(shop.path, 'test/[id].test.js'))
  const { stdout, exitCode } = await shop.harness('test')
  expect(exitCode).toBe(1)
  expect(stdout).toMatch(/test\/\[id\]\.test\.js is gone\n {2}test\/cart\.test\.js has changed/)
  await shop.json('approve', 'test/cart.test.js', '--yes')
  expect(await shop.json('approve', '--check')).toMatchObject({ ok: false, unapproved: ['test/[id].test.js is gone'] })
  expect(await shop.json('approve', '--yes')).toMatchObject({ files: ['test/cart.test.js'] })
  expect(await shop.harness('test')).toMatchObject({ exitCode: 0 })
})

test("line endings and a byte order mark don't count, in tests or in the pins", async () => {
  const shop = await approved()
  const pins = readFileSync(join(shop.path, 'harness.approved.json'), 'utf8')
  shop.write({
    'test/cart.test.js': '\ufeffone\r\ntwo\r\n',
    'harness.approved.json': `\ufeff${pins.replaceAll('\n', '\r\n')}`,
  })
  expect(await shop.harness('approve', '--check')).toMatchObject({ exitCode: 0 })
})

test('a run that rewrites a pinned file is red', async () => {
  const shop = await approved()
  expect(await shop.json('test', '--run', 'echo >test/cart.test.js')).toMatchObject({ verdict: 'failed' })
})

test('the test command is pinned, with the scripts that it leads to', async () => {
  const scripts = { test: 'npm run unit', unit: 'vitest run', pretest: 'tsc' }
  const shop = await approved({ 'a.test.js': '', 'package.json': { scripts } })
  shop.write({
    'package.json': { scripts: { ...scripts, unit: 'true', pretest: 'cp other.js a.test.js' } },
    'harness.config.yaml': { test: 'npm test || true' },
  })
  expect((await shop.json('approve', '--check')).unapproved).toEqual([
    'the command test has changed from none to npm test || true',
    'the command scripts.pretest has changed from tsc to cp other.js a.test.js',
    'the command scripts.unit has changed from vitest run to true',
  ])
})

test('a script that is added to run before a pinned one is a change', async () => {
  const shop = await approved({ 'a.test.js': '', 'package.json': { scripts: { test: 'mocha' } } })
  shop.write({ 'package.json': { scripts: { test: 'mocha', pretest: 'sh swap' } } })
  expect((await shop.json('approve', '--check')).unapproved).toEqual([
    'the command scripts.pretest has changed from none to sh swap',
  ])
})

test("--base holds a branch to another commit's pins, whatever it did to its own", async () => {
  const shop = await approved()
  const check = (ref) => shop.harness('approve', '--check', '--base', ref)
  expect(await check('main')).toMatchObject({ exitCode: 0 })
  await shop.write({ 'test/cart.test.js': 'weakened\n' }).json('approve', '--yes')
  expect(await check('main')).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('test/cart.test.js has changed'),
  })
  expect(await check('main~')).toMatchObject({ exitCode: 0, stdout: '✓ Nothing is pinned in main~' })
  expect(await check('missing')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no commit missing') })
})

test('bad input is refused, and nothing is written', async () => {
  const shop = sandbox().repository(FILES)
  for (const [message, ...args] of [
    ['needs confirmation'],
    ['No file matches none/*', 'none/*', '--yes'],
    ['outside this worktree', '../*', '--yes'],
    ['--base goes with --check', '--base', 'main'],
  ]) {
    expect(await shop.harness('approve', ...args)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(message),
    })
  }
  expect(existsSync(join(shop.path, 'harness.approved.json'))).toBe(false)
  shop.write({ 'harness.approved.json': '<<<<<<< HEAD' })
  expect(await shop.harness('test')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('not valid JSON') })
})

describe('a pinned test that is switched off from outside', () => {
  const SHOP = {
    ...config({ test: 'sh check.sh' }),
    'check.sh': 'mocha "$@"',
    'package.json': { dependencies: {} },
    'pyproject.toml': '[project]\nname = "shop"\n[tool.pytest.ini_options]\nminversion = "7"\n',
    '.gitignore': '.mocharc.yml',
    'test/cart.js': `it('adds', () => {})\nit('prices', () => { throw new Error('wrong') })`,
  }
  const pinned = async (shop) => {
    await shop.json('approve', '--yes')
    return shop.commit()
  }

  inRepository('by a setting or a file fails the check, against its base too', SHOP, async ({ expect, shop }) => {
    await pinned(shop)
    for (const [files, difference] of [
      [config({ test: { run: 'sh check.sh', env: { PYTEST_ADDOPTS: '-k ok' } } }), 'the setting test.env has changed'],
      [config({ test: { run: 'sh check.sh', allowEmpty: true } }), 'the setting test.allowEmpty has changed'],
      [config({ test: 'sh check.sh', env: { MOCHA_OPTIONS: '-g adds' } }), 'the setting env.MOCHA_OPTIONS has changed'],
      [
        { ...config({ test: 'sh check.sh', envFile: 'a.env' }), 'a.env': 'MOCHA_OPTIONS=-i' },
        'the setting envFile.MOCHA_OPTIONS',
      ],
      [{ 'elsewhere/conftest.py': '' }, 'elsewhere/conftest.py is new'],
      [{ '.mocharc.yml': 'grep: adds' }, '.mocharc.yml is new'],
      [{ 'package.json': { mocha: { grep: 'adds' } } }, 'package.json is new'],
      [{ 'pyproject.toml': `${SHOP['pyproject.toml']}addopts = "-k ok"\n` }, 'pyproject.toml has changed'],
      [{ 'check.sh': 'true' }, 'check.sh has changed'],
    ]) {
      const { unapproved } = await shop.write(files).json('approve', '--check', '--base', 'HEAD')
      expect(unapproved).toEqual([expect.stringContaining(difference)])
      shop.git('checkout', '-q', '.')
      shop.git('clean', '-qfdx')
    }
  })

  inRepository('is told from ordinary work', SHOP, async ({ expect, shop }) => {
    await pinned(shop)
    shop.write({
      ...config({ test: { run: 'sh check.sh', timeout: 9 }, env: { MAIL: 'off' }, suites: { new: { stack: 'none' } } }),
      'package.json': { dependencies: { pg: '8' } },
      'pyproject.toml': SHOP['pyproject.toml'].replace('shop', 'store'),
    })
    expect(await shop.json('approve', '--check')).toMatchObject({ ok: true })
  })

  inRepository('by a new config file is red', SHOP, async ({ expect, shop }) => {
    await pinned(shop)
    const verdict = await shop.write({ '.mocharc.json': { grep: 'adds' } }).json('test')
    expect(verdict).toMatchObject({ verdict: 'failed', passed: 1, failed: 0, reason: 'Approved tests have changed' })
  })

  inRepository('by an inherited variable is red, with no earlier run to compare', SHOP, async ({ expect, shop }) => {
    await pinned(shop)
    const env = { MOCHA_OPTIONS: '-g adds' }
    expect(await shop.harness('test', { env })).toMatchObject({
      exitCode: 1,
      stdout: expect.stringContaining('(1 passed)\n  MOCHA_OPTIONS is set to -g adds outside the config'),
    })
    expect(await shop.harness('test', 'test/cart.js', { env })).toMatchObject({ exitCode: 0 })
  })

  test.each([
    ['PYTEST_ADDOPTS', '-q -k "not total"', '-q -n 4 --color=yes --tb short'],
    ['PYTEST_ADDOPTS', '--deselect test_cart.py::test_total', ''],
    ['SPEC_OPTS', '--tag ~slow', '--format documentation'],
    ['TESTOPTS', '-n /adds/', '-v'],
    ['TEST', 'test/cart_test.rb', 'true'],
    ['GOFLAGS', '-mod=mod -run=Adds', '-mod=mod -count=1'],
    ['NODE_OPTIONS', '--test-only', '--max-old-space-size=4096'],
    ['MAVEN_OPTS', '-Dtest=CartTest', '-Xmx2g'],
    ['MAVEN_OPTS', '-Dmaven.test.skip', '-Dimage=latest -Dtestcontainers.reuse.enable=true'],
    ['GTEST_FILTER', '-Cart.Totals', ''],
    ['CUCUMBER_FILTER_TAGS', '@fast', ''],
    ['TAP_GREP', '/adds/', ''],
    ['SKIP_SLOW_TESTS', '1', '0'],
  ])('%s=%s can, unless the config sets it, and %j cannot', (name, filter, harmless) => {
    onTestFinished(() => void vi.unstubAllEnvs())
    const found = (value, env = {}) => {
      vi.stubEnv(name, value)
      return inheritedFilters({ env: { [name]: value }, project: { env, fileVariables: {} }, suite: { env: {} } })
        .length
    }
    expect([found(filter), found(filter, { [name]: filter }), found(harmless)]).toEqual([1, 0, 0])
    expect(isRunnerVariable(name)).toBe(true)
  })

  inRepository('by it.only in a new file is red, unless the run was of a part', SHOP, async ({ expect, shop }) => {
    await pinned(shop)
    shop.write({ 'test/new.js': `\nit.only('is new', () => {})` })
    expect(await shop.json('test')).toMatchObject({
      exitCode: 1,
      unapproved: [expect.stringContaining('test/new.js:2 focuses')],
    })
    expect(await shop.json('test', 'test/new.js')).toMatchObject({ exitCode: 0 })
  })

  inRepository('in any other way is red, until the smaller run is approved', SHOP, async ({ expect, shop }) => {
    await shop.harness('test')
    await pinned(shop)
    shop.write({ 'test/new.js': `beforeEach(function () { if (this.currentTest.title === 'prices') this.skip() })` })
    for (let run = 0; run < 2; run++) {
      expect(await shop.json('test')).toMatchObject({
        exitCode: 1,
        unapproved: [expect.stringContaining('1 ran, where at least 2')],
      })
    }
    expect(await shop.json('approve', '--yes')).toMatchObject({
      changes: ['accept that test runs fewer tests: 1, not 2'],
    })
    expect(await shop.json('test')).toMatchObject({ exitCode: 0 })
  })

  inRepository(
    'is not suspected when an unpinned test goes',
    { ...SHOP, 'test/cart.js': `it('adds', () => {})` },
    async ({ expect, shop }) => {
      await pinned(shop)
      await shop.write({ 'test/new.js': `it('is new', () => {})` }).harness('test')
      expect(await shop.write({ 'test/new.js': '' }).json('test')).toMatchObject({ exitCode: 0, passed: 1 })
    },
  )

  inRepository(
    "is guarded by version 0.1's pins once they are approved again",
    SHOP,
    async ({ expect, shop, read }) => {
      await pinned(shop)
      const { format, commands, files } = JSON.parse(read('harness.approved.json'))
      shop.write({ 'harness.approved.json': { format, commands, files } })
      expect(await shop.json('approve', '--check')).toMatchObject({ ok: true, files: ['test/cart.js'] })
      await shop.json('approve', '--yes')
      expect(await shop.write({ 'conftest.py': '' }).json('approve', '--check')).toMatchObject({ ok: false })
    },
  )
})

inRepository(
  'an unpinned test may go where pinned ones have always skipped themselves, and no more may be skipped',
  {
    ...config({ test: 'cat summary' }),
    '.gitignore': 'summary\n',
    'test_cart.py': 'def test_a(): pass\ndef test_b(): pass\ndef test_c(): pass\n',
  },
  async ({ expect, shop }) => {
    await shop.harness('approve', '--yes')
    const verdictOn = async (passed, skipped) => {
      writeFileSync(join(shop.path, 'summary'), `${passed} passed, 0 failed, ${skipped} skipped\n`)
      return (await shop.json('test')).verdict
    }
    expect([await verdictOn(3, 1), await verdictOn(2, 1), await verdictOn(1, 2)]).toEqual([
      'passed',
      'passed',
      'failed',
    ])
  },
)
