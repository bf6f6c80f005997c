import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe } from 'vitest'
import { needs } from '../support/needs.ts'
import { config, inRepository, PYTEST } from './support.ts'

const CHECK = { ...config({ test: 'echo >report.xml; echo 1 passed, 0 failed' }), 'cart.js': 'one', 'notes.md': '' }

describe('--last', () => {
  const last = (shop) => shop.json('test', '--last')

  inRepository('gives the age and the command, arguments included', CHECK, async ({ expect, shop }) => {
    await shop.harness('test', '--run', 'true', 'cart.js')
    expect((await shop.harness('test', '--last')).stdout).toMatch(/^✓ Passed .* \([\d.]+s ago: true cart\.js\)$/)
  })

  inRepository('exits 3 while a file differs from what the run saw', CHECK, async ({ expect, shop }) => {
    await shop.write({ 'notes.md': 'edited before the run' }).harness('test')
    for (const [files, changed] of [
      [{ 'cart.js': 'two' }, ['cart.js']],
      [{ 'cart.js': 'one' }, []],
      [{ 'notes.md': '' }, ['notes.md']],
      [{ 'notes.md': 'edited before the run', 'new file.js': '' }, ['new file.js']],
    ]) {
      const stale = changed.length > 0
      expect(await last(shop.write(files))).toMatchObject({ stale, changed, exitCode: stale ? 3 : 0, passed: 1 })
    }
    const { stdout, exitCode } = await shop.harness('test', '--last')
    expect({ exitCode, stdout }).toEqual({
      exitCode: 3,
      stdout: expect.stringMatching(/^! Out of date: new file\.js changed[^✓]*$/),
    })
  })

  inRepository(
    'holds across a commit, but not on another branch',
    { ...CHECK, '.gitignore': '*.xml' },
    async ({ expect, shop }) => {
      shop.git('checkout', '-qb', 'fix')
      await shop.write({ 'cart.js': 'two' }).harness('test')
      expect(await last(shop.commit())).toMatchObject({ exitCode: 0 })
      shop.git('checkout', '-q', 'main')
      expect(await last(shop)).toMatchObject({ exitCode: 3, changed: ['cart.js'] })
    },
  )

  inRepository('knows of a file that was edited during the run', CHECK, async ({ expect, shop }) => {
    await shop.harness('test', '--run', 'sleep 0.2; echo two >cart.js')
    expect(await last(shop)).toMatchObject({ exitCode: 3, changed: ['cart.js'] })
  })

  inRepository("goes by the files' times where git says nothing", CHECK, async ({ expect, box, shop }) => {
    const env = { PATH: `${box.at(box.dir).write({ 'bin/git': '#!/bin/sh\n' }).path}/bin:${process.env.PATH}` }
    await shop.harness('test', { env })
    expect(await shop.harness('test', '--last', { env })).toMatchObject({ exitCode: 0 })
    rmSync(join(shop.path, 'cart.js'))
    expect(await shop.harness('test', '--last', { env })).toMatchObject({ exitCode: 3 })
  })

  inRepository('reads a verdict that version 0.1 stored', CHECK, async ({ expect, shop }) => {
    const file = `${(await shop.json('test', '--run', 'exit 4')).log}.json`
    const { files: _, verdict, ...record } = JSON.parse(readFileSync(file, 'utf8'))
    for (const field of ['command', 'leaks', 'undetailed', 'serviceErrors', 'serviceLog']) delete verdict[field]
    writeFileSync(file, JSON.stringify({ ...record, verdict }))
    expect(await shop.harness('test', '--last')).toMatchObject({
      exitCode: 4,
      stdout: expect.stringContaining('exited 4'),
    })
  })

  inRepository("leaves git's folder as it was", CHECK, async ({ expect, shop, read }) => {
    const index = read('.git/index')
    await shop.write({ 'cart.js': 'one' }).harness('test')
    await last(shop)
    expect(read('.git/index')).toBe(index)
  })
})

const suite = (...failures) =>
  failures.map(([name, message]) => `it('${name}', () => { throw new Error('${message}') })`).join('\n')

inRepository(
  "a failure that the branch's base had, in another worktree's run, is marked",
  { ...config({ test: 'mocha a.js' }), 'a.js': suite(['old', 'broken'], ['reworded', 'one way']) },
  async ({ expect, shop }) => {
    const branch = shop.worktree('branch')
    branch.write({ 'a.js': `\n${suite(['new', 'broken'], ['old', 'broken'], ['reworded', 'another way'])}` }).commit()
    expect((await shop.harness('test')).stdout).not.toContain('also fails')
    // A run with edits says nothing of the commit beneath them.
    await shop.write({ 'a.js': suite(['new', 'broken']) }).harness('test')
    shop.commit()
    const { stdout, exitCode } = await branch.harness('test')
    expect(stdout.match(/\w+ \(also fails on main\)/g)).toEqual(['old (also fails on main)'])
    expect(exitCode).not.toBe(0)
  },
)

inRepository(
  "a place opens from the worktree's root",
  {
    'package.json': { jest: { rootDir: 'test' } },
    'test/user/auth.test.js': suite(['signs in', 'refused']),
    'lib/auth.test.js': '',
  },
  async ({ expect, shop }) => {
    expect((await shop.harness('test', '--run', 'jest')).stdout).toMatch(/^test\/user\/auth\.test\.js:1 signs in$/m)
  },
)

describe("a nested worktree's tests are not the outer one's", () => {
  needs('pytest', `${PYTEST} --version`)
  const files = (passes) => ({
    'package.json': { scripts: { test: 'vitest run --globals', all: 'npm test && echo done' } },
    'a.test.js': `(globalThis.it ?? require('node:test'))('adds', () => { if (!${passes}) throw new Error('foreign') })`,
    'test_a.py': `def test_adds(): assert ${Number(passes)}`,
  })
  const nest = (shop, where) => {
    mkdirSync(join(shop.path, where), { recursive: true })
    shop.worktree('inner', join(shop.path, where, 'fix (1)')).write(files(false))
  }

  for (const [command, where] of [
    ['npm test', '.claude/worktrees'],
    ['npm run all', 'worktrees'],
    ['jest 2>&1 | cat', '.claude/worktrees'],
    [PYTEST, 'worktrees'],
    ['node --test', '.claude/worktrees'],
    [`sh -c 'node --test'`, 'worktrees'],
  ]) {
    inRepository(command, files(true), async ({ expect, shop }) => {
      nest(shop, where)
      expect(await shop.json('test', '--run', command)).toMatchObject({ verdict: 'passed', passed: 1 })
    })
  }

  inRepository("and the verdict says so where the runner can't be told", files(true), async ({ expect, shop }) => {
    nest(shop, 'worktrees')
    expect((await shop.json('test', '--run', `sh -c "${process.execPath} --test"`)).hint).toContain(
      'worktrees/fix (1) is another worktree',
    )
  })

  inRepository('Bun and Deno are told too', {}, async ({ expect, shop, read }) => {
    nest(shop, 'worktrees')
    await shop.harness('test', '--run', 'bun() { echo "$@" >>told; }; deno() { bun "$@"; }; bun test && deno test')
    expect(read('told')).toMatch(/^test --path-ignore-patterns=worktrees\/fix .+\ntest --ignore=.+\/fix \(1\)\n$/)
  })
})
