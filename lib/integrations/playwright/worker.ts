import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import type { BrowserType, LaunchOptions, WorkerInfo } from '@playwright/test'
import { launchOwned } from '../../browser/launch.ts'
import { ownFolder } from '../../ownership/outside-folder.ts'
import type { Scope } from '../../ownership/scope.ts'
import { explained } from './report.ts'

/** Milliseconds that a worker gets for its own teardown once its runner is dead. */
const GRACE = 5000

const WATCH_RUNNER = `
const { runner, grace } = require('node:worker_threads').workerData
setInterval(() => process.ppid === runner || setTimeout(() => process.kill(process.pid, 'SIGKILL'), grace), 250)
`

/** A worker that is stuck in a test never hears that its runner died, and would hold its stacks. A thread does. */
export function endWithRunner(): void {
  const workerData = { runner: process.ppid, grace: GRACE }
  new Worker(WATCH_RUNNER, { eval: true, workerData, execArgv: [], env: {} }).unref()
}

/** The runner deletes a worker's folder of unfinished traces and videos, but not if it is killed. */
export function ownArtifacts(scope: Scope, { project, workerIndex }: WorkerInfo): void {
  const folder = join(project.outputDir, `.playwright-artifacts-${workerIndex}`)
  if (existsSync(folder)) ownFolder(scope, folder)
}

/** Wraps `launch`, since replacing the `browser` fixture would lose what it does for remote browsers. */
export function ownBrowsers(scope: Scope, type: BrowserType, complete: (asked?: LaunchOptions) => LaunchOptions): void {
  const launch = type.launch.bind(type)
  type.launch = (asked) =>
    launchOwned(scope, (variables) => {
      const options = complete(asked)
      return launch({ ...options, env: { ...(options.env ?? process.env), ...variables } })
    }).catch(explained)
}
