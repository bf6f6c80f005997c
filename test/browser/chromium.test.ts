import { join } from 'node:path'
import { expect, onTestFinished, test, vi } from 'vitest'
import { sandbox } from '../support/sandbox.ts'

test("Chrome is found in macOS's Applications, which is on no PATH", async () => {
  const box = sandbox()
  const chrome = 'Applications/Google Chrome.app/Contents/MacOS/Google Chrome'
  box.at(box.dir).write({ [chrome]: '' })
  vi.stubEnv('HOME', box.dir).stubEnv('PATH', box.dir)
  onTestFinished(() => void vi.unstubAllEnvs())
  const { chromiumPath } = await import('../../lib/browser/chromium.ts')
  const found = chromiumPath({ executablePath: () => join(box.dir, 'none') }, true)
  // On a Mac, the machine's own comes first.
  expect([join(box.dir, chrome), `/${chrome}`]).toContain(found)
})
