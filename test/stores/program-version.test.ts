import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { sandbox } from '../support/sandbox.ts'

test("a server's version is asked again once its file has changed, and a small script's every time", async () => {
  const box = sandbox()
  vi.stubEnv('HARNESS_HOME', box.dir)
  onTestFinished(() => void vi.unstubAllEnvs())
  const install = (version, size) =>
    box.at(box.dir).write({ server: `#!/bin/sh\nprintf . >> "$0.asked"; printf ${version}; exit\n${'#'.repeat(size)}` })
  /** As a new command would. */
  const look = async () => {
    vi.resetModules()
    const { versionTextOf } = await import('../../lib/stores/program-version.ts')
    return `${versionTextOf(join(box.dir, 'server'), /server/)} ${readFileSync(join(box.dir, 'server.asked'), 'utf8')}`
  }
  install(1, 600_000)
  expect([await look(), await look()]).toEqual(['1 .', '1 .'])
  install(22, 600_000)
  expect(await look()).toBe('22 ..')
  install(3, 0)
  expect([await look(), await look()]).toEqual(['3 ...', '3 ....'])
})
