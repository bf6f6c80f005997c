import { openRun } from '../../ownership/run.ts'
import { IMAGES_VARIABLE } from '../../stack/compose/names.ts'
import { HOST_VARIABLE } from '../../stores/host.ts'

/**
 * For `globalSetup: 'worktree-harness/playwright'`. It lets the workers share their images and their Postgres
 * cluster, as they do under `harness test`.
 */
export function globalSetup(): () => Promise<void> {
  const run = openRun()
  const names = [IMAGES_VARIABLE, HOST_VARIABLE].filter((name) => !process.env[name])
  for (const name of names) process.env[name] = run.scope.dir
  return async () => {
    for (const name of names) delete process.env[name]
    await run.close()
  }
}
