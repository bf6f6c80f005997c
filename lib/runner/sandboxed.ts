import { copyFileSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import type { Transcript } from '../errors/transcript.ts'
import { programPath } from '../installation.ts'
import { remedyFor, restrictingSandbox } from '../process/sandbox.ts'
import type { Variables } from '../process/shell.ts'

/** How programs report what a sandbox refuses. The last is Node's server with no address, as under supertest. */
const REFUSAL = /\b(EPERM|EROFS)\b|operation not permitted|read-only file system|null \(reading 'port'\)/i

/** For a red run that the sandbox may have caused, so that nobody sets about mending tests that are sound. */
export function sandboxHint(transcript: Transcript): string | undefined {
  const sandbox = restrictingSandbox()
  if (!sandbox || !transcript.lines().some(({ text }) => REFUSAL.test(text))) return undefined
  return `The tests may need what ${sandbox.name} denies, such as a port. ${remedyFor(sandbox)}`
}

/**
 * In Codex's sandbox without a network, `node --test` hears nothing from its children: it counts each file as one test,
 * and can't say what failed. This gives it their output back. `dir` is the run's, which outlasts a reinstall.
 */
export function withNodeTestOutput(env: Variables, dir: string): Variables {
  if (process.platform !== 'linux' || !env.CODEX_SANDBOX_NETWORK_DISABLED || !restrictingSandbox()) return env
  const file = join(realpathSync(dir), 'node-test-output.cjs')
  copyFileSync(programPath('node-test-output'), file)
  return { ...env, NODE_OPTIONS: `--require ${JSON.stringify(file)} ${env.NODE_OPTIONS ?? ''}`.trimEnd() }
}
