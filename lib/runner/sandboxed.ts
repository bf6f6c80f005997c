import { copyFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { programPath } from '../installation.ts'
import type { Variables } from '../process/shell.ts'

/**
 * In Codex's sandbox without a network, `node --test` hears nothing from its children: it counts each file as one test,
 * and can't say what failed. This gives it their output back. `dir` is the run's, which outlasts a reinstall.
 */
export function withNodeTestOutput(env: Variables, dir: string): Variables {
  if (process.platform !== 'linux' || !env.CODEX_SANDBOX_NETWORK_DISABLED) return env
  const file = join(realpathSync(dir), 'node-test-output.cjs')
  copyFileSync(programPath('node-test-output'), file)
  return { ...env, NODE_OPTIONS: `--require ${JSON.stringify(file)} ${env.NODE_OPTIONS ?? ''}`.trimEnd() }
}
