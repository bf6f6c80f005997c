import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { notingPipedCodes, pipedFailureIn } from '../../lib/runner/rewrite.ts'
import { inRepository } from './support.ts'

test.each([
  ['false | cat', 'false exited 1'],
  [
    'true && sh -c "echo \'it\'; exit 3" 2>&1|tee /dev/null | tail -5 && true',
    `sh -c "echo 'it'; exit 3" 2>&1 exited 3`,
  ],
  ['echo a | false | grep -v b || true', undefined],
  ['echo a | A=1 false $(echo b | cat) -c \\\n  | sed s/a/b/', 'A=1 false $(echo b | cat) -c exited 1'],
  ['(false && true) 2>&1 | cat', '(false && true) 2>&1 exited 1'],
  ['{ true; false; } | cat # logged', '{ true; false; } exited 1'],
  ['(cd / && false | cat)', 'false exited 1'],
  ['set -e\n(false; echo on) | cat\necho after', '(false; echo on) exited 1'],
  ['false | cat || exit 1', 'false exited 1'],
  ['set -e; false | cat; echo after', 'false exited 1'],
  ['true | cat', undefined],
  ['false | cat && echo a || true', undefined],
  ['false | cat || exit 0', undefined],
  ['set -e; if true && false | cat && true; then echo a; fi', undefined],
  ['grep TODO /dev/null | sort && true', undefined],
  ['ls /no-such-file 2>/dev/null | head -1', undefined],
  ['yes | head -1', undefined],
  ['false | cat; true', undefined],
  ['sh -c "echo usage; exit 2" | grep usage', undefined],
  ['echo "$(false | cat)" `false | cat` \'false | cat\'', undefined],
  ['for a in 1 2; do echo $a; done | cat', undefined],
  ['if false | cat; then echo a; fi | cat', undefined],
  ['case cat in a) ;; dog | cat) echo b ;; esac', undefined],
  ['cat <<E | cat\nfalse | cat\nE', undefined],
  ['sh -c "cat; exit 4" <<E | cat\nsome\nE', 'sh -c "cat; exit 4" <<E exited 4'],
])('%j runs as it does alone, and hides %j', (line, failure) => {
  const dir = mkdtempSync(join(tmpdir(), 'harness-pipe-'))
  onTestFinished(() => rmSync(dir, { recursive: true }))
  const run = (command) => {
    const { status, output } = spawnSync('/bin/sh', ['-c', command], { encoding: 'utf8' })
    return { status, output }
  }
  expect(run(notingPipedCodes(line, join(dir, "it's")))).toEqual(run(line))
  expect(pipedFailureIn(join(dir, "it's"))).toBe(failure && `${failure} before a pipe`)
})

inRepository(
  "a failure that a pipe hides is red, in a package's script too",
  { 'check.sh': 'echo checking; exit $CODE', 'package.json': { scripts: { test: 'sh check.sh | tee' } } },
  async ({ expect, shop, read }) => {
    const red = {
      exitCode: 1,
      reason: 'sh check.sh exited 3 before a pipe, though the command exited 0',
      excerpt: expect.stringContaining('checking'),
    }
    expect(await shop.json('test', '--run', 'export CODE=3; sh check.sh | cat')).toMatchObject(red)
    expect(await shop.json('test', '--run', 'CODE=3 npm test')).toMatchObject(red)
    expect(await shop.json('test', '--run', 'CODE=0 npm test -- "a log"')).toMatchObject({ exitCode: 0 })
    expect(read('a log')).toBe('checking\n')
  },
)

inRepository(
  'a program that head cuts off is no failure, once the tests have passed',
  { 'info.js': 'for (let i = 0; i < 1e5; i++) process.stdout.write(`line ${i}\\n`)' },
  async ({ expect, shop }) => {
    const run = (more) => shop.json('test', '--run', `node info.js | head -1${more}`)
    expect(await run(' && echo 2 passed, 0 failed')).toMatchObject({ exitCode: 0, passed: 2 })
    expect(await run('')).toMatchObject({ exitCode: 1 })
  },
)

inRepository(
  'a pipe that drops the summary is named as the cause',
  { 'test/cart.js': `it('adds', () => {})` },
  async ({ expect, shop }) => {
    for (const command of ['mocha | tail -1', 'mocha | grep -v passing']) {
      const hint = expect.stringContaining('dropped the summary')
      expect(await shop.json('test', '--run', command)).toMatchObject({ exitCode: 1, hint })
    }
  },
)

inRepository(
  'a package keeps the shell that it chose for its scripts',
  {
    'web/.npmrc': 'script-shell=/bin/bash\n',
    'web/package.json': { scripts: { test: 'test -n "$BASH" -a "$0" = /bin/bash && echo fine | cat' } },
  },
  async ({ expect, shop }) => {
    expect(await shop.json('test', '--run', 'cd web && npm test')).toMatchObject({ exitCode: 0 })
  },
)
