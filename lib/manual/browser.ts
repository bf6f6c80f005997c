import { join } from 'node:path'
import type { Browser } from '@playwright/test'
import { chromiumPath } from '../browser/chromium.ts'
import { launchOwned } from '../browser/launch.ts'
import { HarnessError } from '../errors/error.ts'
import type { Scope } from '../ownership/scope.ts'
import { loadChromium } from './playwright.ts'

export interface BrowserOptions {
  headless: boolean
  video: boolean
}

export interface SessionBrowser extends BrowserOptions {
  browser: Browser
  /** Where Playwright keeps the traces that it is still recording. */
  tracesDir: string
}

/** Starts Chromium as the scope's own. It shows no window until it has a page. */
export async function launchBrowser(scope: Scope, root: string, options: BrowserOptions): Promise<SessionBrowser> {
  const { headless, video } = options
  const { DISPLAY, WAYLAND_DISPLAY } = process.env
  if (!headless && process.platform === 'linux' && !DISPLAY && !WAYLAND_DISPLAY) {
    throw noDisplay('There is no display to show the browser on')
  }
  const chromium = await loadChromium(root, scope.dir, video)
  const tracesDir = join(scope.dir, 'traces')
  const browser = await launchOwned(scope, (variables) =>
    chromium.launch({
      headless,
      executablePath: chromiumPath(chromium, headless),
      args: [
        '--window-size=1280,900',
        ...(!headless && !DISPLAY && WAYLAND_DISPLAY ? ['--ozone-platform=wayland'] : []),
      ],
      env: { ...process.env, ...variables },
      tracesDir,
      // Playwright must not close the browser on a signal: the session saves its evidence first.
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
    }),
  ).catch((error: unknown) => {
    if (error instanceof HarnessError || !(error instanceof Error)) throw error
    if (/X ?server/i.test(error.message)) throw noDisplay(`The browser can't open the display ${DISPLAY}`)
    throw browserError('The browser did not start', error, 'To use your own, run harness manual --no-browser')
  })
  return { ...options, browser, tracesDir }
}

/** Playwright's messages run on with a call log. */
export function browserError(message: string, cause: Error, hint?: string): HarnessError {
  const [first = '', ...rest] = cause.message.split('\n')
  const detail = [first, ...rest.filter((line) => line.includes('[err]')).slice(-5)]
  return new HarnessError({ code: 'browser', message, detail, hint })
}

function noDisplay(message: string): HarnessError {
  return new HarnessError({
    code: 'no-display',
    message,
    hint: 'To drive it from the prompt alone, add --headless. To use a browser of your own, run harness manual --no-browser',
  })
}
