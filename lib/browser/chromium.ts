import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { BrowserType } from '@playwright/test'
import { HarnessError } from '../errors/error.ts'
import { onPath } from './on-path.ts'

const CHROMIUMS = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable']
/** macOS keeps them off PATH. */
const MAC_APPS = ['/Applications', join(homedir(), 'Applications')].flatMap((folder) =>
  ['Google Chrome', 'Chromium'].map((name) => join(folder, `${name}.app/Contents/MacOS`, name)),
)

/** The `executablePath` to launch: none when Playwright has its own Chromium, else the machine's. */
export function chromiumPath(chromium: BrowserType, headless: boolean): string | undefined {
  const own = chromium.executablePath()
  // Headless runs use a smaller build, which `playwright install --only-shell` installs alone.
  const shell = own.replace(/\/chromium-(\d+)\/.*/, '/chromium_headless_shell-$1')
  if (headless && existsSync(shell)) return undefined
  if (existsSync(own)) return headless ? own : undefined
  const found = onPath(CHROMIUMS) ?? MAC_APPS.find((path) => existsSync(path))
  if (found) return found
  throw new HarnessError({
    code: 'no-browser',
    message: 'Playwright has no browser installed, and there is no Chromium on PATH or in Applications',
    hint: "Install your system's chromium package, or run npx playwright install chromium",
  })
}
