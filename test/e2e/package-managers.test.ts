import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { needs } from '../support/needs.ts'
import { installPacked } from '../support/packed.ts'
import { playground } from '../support/playground.ts'
import { eventually, survivors } from '../support/processes.ts'
import { SERVER } from '../support/services.ts'

const install = playground()
let packageDir
beforeAll(async () => {
  packageDir = await installPacked(install.dir)
}, 180_000)
afterAll(install.close)

/** It takes all three of the packages that are installed beside harness. */
const project = (test) => ({
  'harness.config.ts': `export default {
    database: { engine: 'sqlite' }, seeds: { one: ['a.sql', 'b.ts'] }, services: { api: 'echo hello; node server.js' }, test: '${test}' }`,
  'a.sql': 'CREATE TABLE notes (body text);',
  'b.ts': 'export default ({ $ }: any) => $`true`',
  'server.js': SERVER,
})

describe('under Bun', () => {
  needs('Bun', 'bunx --version')

  test('a stack starts and logs, tests are judged, and a killed run leaves nothing', async ({ onTestFinished }) => {
    const box = playground(packageDir)
    onTestFinished(box.close)
    const main = box.repository({
      ...project('bun test'),
      'package.json': {},
      'a.test.js': `require('bun:test').test('a stack of its own', async () => {
        const stack = await require('worktree-harness').startStack()
        await fetch(stack.backendUrl)
      }, 30_000)`,
    })
    symlinkSync(join(install.dir, 'node_modules'), join(main.path, 'node_modules'))
    const bunx = (...args) =>
      main.run('bunx', ['--bun', '--no-install', 'harness', ...args], { env: { DO_NOT_TRACK: '1' } })
    const { services } = JSON.parse((await bunx('up', '--json')).stdout)
    expect((await fetch(services.api.url)).ok).toBe(true)
    expect((await bunx('logs', 'api')).stdout).toContain('hello')
    expect((await bunx('test')).stdout).toContain('1 passed')
    expect((await bunx('down')).exitCode).toBe(0)
    expect((await bunx('test', '--run', 'setsid sleep 600 & kill -9 $PPID; wait')).exitCode).not.toBe(0)
    await eventually(() => expect(survivors(box)).toEqual([]))
  })
})

describe("under Yarn's Plug'n'Play", () => {
  needs('Yarn 4', 'yarn --version | grep ^4')

  test('the generated scripts work, in a new worktree too', async ({ onTestFinished }) => {
    const box = playground(packageDir)
    onTestFinished(box.close)
    Object.assign(box.env, {
      YARN_GLOBAL_FOLDER: join(box.dir, 'yarn'),
      YARN_ENABLE_NETWORK: '0',
      YARN_ENABLE_TELEMETRY: '0',
      YARN_ENABLE_IMMUTABLE_INSTALLS: '0',
    })
    // Yarn takes every package from npm's install, and so needs no registry.
    const { packages } = JSON.parse(readFileSync(join(install.dir, 'package-lock.json'), 'utf8'))
    const installed = Object.keys(packages).filter(Boolean)
    const resolutions = Object.fromEntries(
      installed.map((path) => [path.replace('node_modules/', ''), `file:${join(install.dir, path)}`]),
    )
    const main = box.repository({
      ...project('yarn test'),
      'package.json': { scripts: { test: 'node --test' }, devDependencies: { 'worktree-harness': '*' }, resolutions },
      'a.test.js': "require('node:test')('loads', () => require('worktree-harness'))",
      'yarn.lock': '',
      '.gitignore': '.pnp.*\n.yarn\n',
    })
    for (const args of [['install'], ['harness', 'init']]) await main.run('yarn', args, { reject: true })
    expect((await main.run('bin/test', [])).stdout).toContain('1 passed')

    const fresh = main.commit().worktree('fresh')
    const { services } = JSON.parse((await fresh.run('bin/harness', ['up', '--json'])).stdout)
    expect((await fetch(services.api.url)).ok).toBe(true)
  })
})
