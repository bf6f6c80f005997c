/// <reference lib="esnext.disposable" preserve="true" />
import { dirname } from 'node:path'
import {
  test as base,
  type PlaywrightTestArgs,
  type PlaywrightTestOptions,
  type PlaywrightWorkerArgs,
  type PlaywrightWorkerOptions,
  type TestType,
} from '@playwright/test'
import { chromiumPath } from '../../browser/chromium.ts'
import { withRun } from '../../ownership/run.ts'
import { handleOf, type Stack } from '../start-stack.ts'
import { StackPool } from './pool.ts'
import { attachLogs, explained } from './report.ts'
import { endWithRunner, ownArtifacts, ownBrowsers } from './worker.ts'

export { expect } from '@playwright/test'
export { globalSetup as default } from './global-setup.ts'
export type { Stack }

/** For `test.use`, and for `use` in the Playwright config. */
export interface HarnessOptions {
  /** Default: the first in the config, on a stack that the worker's tests share. Any other gives each test its own. */
  seed: string | undefined
  /** Gives each test a stack of its own, on the default seed too. */
  fresh: boolean
  /** Default: `HARNESS_MODE`, or else `local`. */
  mode: string | undefined
}

export interface HarnessFixtures {
  stack: Stack
}

// A fixture with a timeout of its own doesn't use up the test's. Each service's `ready.timeout` bounds a start.
const UNTIMED = { timeout: 0, box: true }

export const test: TestType<
  PlaywrightTestArgs & PlaywrightTestOptions & HarnessOptions & HarnessFixtures,
  PlaywrightWorkerArgs & PlaywrightWorkerOptions
> = base.extend<HarnessOptions & HarnessFixtures, { _harnessStacks: StackPool; _harnessWorker: void }>({
  seed: [undefined, { option: true }],
  fresh: [false, { option: true }],
  mode: [process.env.HARNESS_MODE || undefined, { option: true }],

  _harnessWorker: [
    ({ playwright, browserName, channel, headless, launchOptions }, use, workerInfo) =>
      withRun({}, async (scope) => {
        endWithRunner()
        ownArtifacts(scope, workerInfo)
        const browserType = playwright[browserName]
        ownBrowsers(scope, browserType, (asked) => {
          const options = { ...launchOptions, channel, headless, ...asked }
          if (browserName !== 'chromium' || options.channel || options.executablePath) return options
          return { ...options, executablePath: chromiumPath(browserType, options.headless) }
        })
        await use()
      }),
    { scope: 'worker', auto: true, ...UNTIMED },
  ],

  _harnessStacks: [
    // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use, { config }) => {
      const pool = new StackPool(config.configFile ? dirname(config.configFile) : config.rootDir)
      await use(pool)
      await pool.close().catch(explained)
    },
    { scope: 'worker', ...UNTIMED },
  ],

  stack: [
    async ({ _harnessStacks, seed, fresh, mode }, use, testInfo) => {
      const { stack, release } = await _harnessStacks.lend({ seed, fresh, mode }).catch(explained)
      const since = new Date()
      await use(handleOf(stack))
      if (testInfo.status !== testInfo.expectedStatus && testInfo.status !== 'skipped') {
        attachLogs(testInfo, stack.link.dir, since)
      }
      release()
    },
    { timeout: 0 },
  ],

  baseURL: ({ stack }, use) => use(stack.webUrl || undefined),
})
