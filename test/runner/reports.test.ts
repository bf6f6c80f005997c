import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe } from 'vitest'
import { needs } from '../support/needs.ts'
import { LOGS } from './samples.ts'
import { config, inRepository, PYTEST } from './support.ts'

const REPORTS = join(__dirname, 'reports')
const withReport = (run) => config({ test: { run, report: 'out/*.xml' } })
const write = (name, to = 'out/a.xml') => `mkdir -p $(dirname ${to}); cp ${REPORTS}/${name}.xml ${to}`
const CLASSES = { 'src/test/java/shop/CartTest.java': '', 'src/test/java/other/CartTest.java': '' }

for (const name of ['phpunit', 'bun']) {
  inRepository(
    `${name}'s report decides, whatever the exit code`,
    withReport(write(name)),
    async ({ expect, shop }) => {
      const verdict = await shop.json('test')
      expect(verdict).toMatchObject({ verdict: 'failed', exitCode: 1, passed: 3, failed: 2, skipped: 1 })
      expect(JSON.stringify(verdict.failures)).toMatch(/builds ?the ?invoice.*renders ?the ?receipt/i)
    },
  )
}

for (const [runner, log, folder] of [
  ['maven', 'fail', 'target/surefire-reports'],
  ['gradle', 'fail-terse', 'app/build/test-results/test'],
]) {
  const copy = (name) => write(`${runner}-${name}`, `${folder}/TEST-${name}.xml`)

  inRepository(`${runner}'s reports are found, and only this run's count`, CLASSES, async ({ expect, shop }) => {
    const red = await shop.json(
      'test',
      '--run',
      `${copy('Cart')}; ${copy('Items')}; cat ${LOGS}/${runner}/${log}.log; exit 1`,
    )
    expect(red).toMatchObject({ passed: 3, failed: 2, skipped: 1, excerpt: '' })
    expect(red.failures).toMatchObject([
      {
        place: 'src/test/java/shop/CartTest.java:6',
        message: 'java.lang.AssertionError: expected:<4200> but was:<4150>',
      },
      { place: 'src/test/java/shop/CartTest.java:9', message: 'java.lang.IllegalStateException: Status: pending' },
    ])
    const green = await shop.json('test', '--run', `${copy('Items')}; cat ${LOGS}/${runner}/pass.log`)
    expect(green).toMatchObject({ verdict: 'passed', passed: 3, skipped: 1 })
  })
}

describe('a real runner', () => {
  needs('pytest', `${PYTEST} --version`)

  inRepository(
    'is counted once, though it both prints and reports',
    {
      ...withReport(`${PYTEST} --junitxml=out/a.xml`),
      'test_a.py': 'def test_a(): pass\ndef test_b(): assert 41 == 42',
    },
    async ({ expect, shop }) => {
      const failures = [{ place: 'test_a.py:2', message: expect.stringContaining('41 == 42') }]
      expect(await shop.json('test')).toMatchObject({ passed: 1, failed: 1, failures })
    },
  )
})

const PASSING = readFileSync(join(REPORTS, 'gradle-Items.xml'), 'utf8')

inRepository(
  'a byte order mark and CRLF change nothing',
  withReport('cp a.txt out/a.xml'),
  async ({ expect, shop }) => {
    shop.write({ 'out/b': '', 'a.txt': `\ufeff${PASSING.replaceAll('\n', '\r\n')}` })
    expect(await shop.json('test')).toMatchObject({ verdict: 'passed', passed: 3 })
  },
)

for (const [what, xml, reason] of [
  ['is left from an earlier run', undefined, 'The run wrote no report'],
  ['is cut off', PASSING.slice(0, 300), 'out/a.xml is not whole JUnit XML'],
  ['is empty', '', 'out/a.xml is not whole JUnit XML'],
  ['is other XML', '<coverage/>', 'It has no testsuite element'],
  ['has no test', '<testsuites/>', 'No tests ran'],
]) {
  inRepository(
    `a report that ${what} is red`,
    withReport(xml === undefined ? 'true' : 'cp a.txt out/a.xml'),
    async ({ expect, shop }) => {
      shop.write({ 'out/a.xml': PASSING, 'a.txt': xml ?? '' })
      expect(await shop.json('test')).toMatchObject({ exitCode: 1, reason: expect.stringContaining(reason) })
    },
  )
}
