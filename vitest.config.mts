import { defineConfig } from 'vitest/config'

/** How stacks start, stop and die. On Linux these run a second time, on macOS's code: see test/support/macos.ts. */
const LIFECYCLE = [
  'test/isolation/stacks.test.ts',
  'test/ownership/{kill-matrix,owners}.test.ts',
  'test/services/{readiness,supervision}.test.ts',
  'test/stack/up.test.ts',
]

const native = { extends: true, test: { name: 'native', include: ['test/**/*.test.ts'] } } as const
const ps = { extends: true, test: { name: 'ps', include: LIFECYCLE, env: { TEST_SYSTEM: 'ps' } } } as const

export default defineConfig({
  test: {
    projects: process.platform === 'linux' ? [native, ps] : [native],
    globalSetup: 'test/support/shared-folder.ts',
    testTimeout: 60_000,
    hookTimeout: 60_000,
    // Most tests wait on other processes, so more files than cores still pays.
    maxWorkers: 3,
  },
})
