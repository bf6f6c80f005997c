import { describe, expect, test } from 'vitest'
import { verdictText } from '../../lib/cli/verdict-text.ts'
import { needs } from '../support/needs.ts'
import { sandbox } from '../support/sandbox.ts'
import { JAVASCRIPT } from './suites/javascript.ts'
import { OTHERS } from './suites/others.ts'
import { env } from './support.ts'

describe.each(Object.entries({ ...JAVASCRIPT, ...OTHERS }))('%s', (name, suite) => {
  needs(name, suite.probe ?? 'true')

  test('shows every kind of failure with each reporter, and believes no summary that a test printed', async () => {
    const box = sandbox()
    box.linkPackages('@playwright/test')
    const shop = box.repository(suite.files)
    for (const command of suite.commands) {
      // With the exit code swallowed, only the output can make it red.
      const { stdout: json, exitCode } = await shop.harness('test', '--json', '--run', `${command} || true`, { env })
      const verdict = JSON.parse(json)
      const stdout = verdictText(verdict)
      expect.soft(exitCode, command).toBe(1)
      expect.soft(verdict, command).toMatchObject(suite.counts)
      for (const text of suite.shown) expect.soft(stdout, command).toContain(text)
      expect.soft(stdout, command).not.toMatch(/node_modules|node:internal|-packages\/|\/gems\/|\/rustc\/|testing\.go/)
    }
    const { stdout } = await shop.harness('test', '--run', suite.green, { env })
    expect(stdout).toMatch(/^✓ 1 passed[^\n]*$/)
  })
})
