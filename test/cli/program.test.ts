import { symlinkSync, writeFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { createProgram } from '../../lib/cli/program.ts'
import { needs } from '../support/needs.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'

test('every command has examples in its help', () => {
  const shown = createProgram().createHelp().visibleCommands(createProgram())
  for (const command of shown) {
    let help = ''
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
    expect(help).toMatch(/Examples:\n {2}\$ /)
  }
  expect(shown.length).toBeGreaterThan(9)
})

test('bad usage exits 2 with the next step, as JSON when asked', async () => {
  const main = sandbox().repository(project())
  expect(await main.harness('stauts')).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: "✗ Unknown command 'stauts'\n  ↳ Did you mean status?",
  })
  const { exitCode, stdout, stderr } = await main.harness('logs', '-n', 'many', '--json')
  expect([exitCode, stderr]).toEqual([2, ''])
  expect(JSON.parse(stdout).error).toMatchObject({ code: 'usage', hint: 'To see the usage, run harness logs --help' })
  expect(await main.harness('--help')).toMatchObject({ exitCode: 0, stderr: '' })
})

test.each([
  ['under a file', (path) => writeFileSync(path, '')],
  ['under a link to nothing', (path) => symlinkSync('missing', path)],
])("a HARNESS_HOME that can't be made %s is named, with no stack trace", async (_, make) => {
  const box = sandbox()
  make(`${box.dir}/file`)
  const { exitCode, stderr } = await box
    .repository(project())
    .harness('up', { env: { HARNESS_HOME: `${box.dir}/file/home` } })
  expect(stderr).toMatch(/^✗ .*file\/home.*\n {2}↳ .*HARNESS_HOME.*$/)
  expect(exitCode).toBe(1)
})

test('a relative HARNESS_HOME is refused', async () => {
  const { exitCode, stderr } = await sandbox()
    .repository(project())
    .harness('up', { env: { HARNESS_HOME: '../home' } })
  expect([exitCode, stderr.split('\n').at(-1)]).toEqual([2, '  ↳ Set it to an absolute path'])
})

test('without a terminal, a slow start says what it is waiting for', async () => {
  const main = sandbox().repository(project({ services: { api: { run: 'sleep 600', ready: { timeout: 16 } } } }))
  expect((await main.harness('up')).stderr).toMatch(/^… Waiting for api \(port \d+\) \(1\ds\)\n✗ api timed out/)
})

describe('on a terminal', () => {
  needs("util-linux's script", 'script --version')

  test('a slow start shows a live line, and clears it', async () => {
    const box = sandbox()
    const main = box.repository(project({ services: { api: 'sleep 1; node server.js' } }))
    const { stdout } = await main.run('script', ['-qec', `node ${box.bin} up`, '/dev/null'], { stdin: 'ignore' })
    expect(stdout).toContain('Waiting for api (port')
    expect(stdout).toContain('\r\u001B[K✓ shop/main is ready')
  })
})
