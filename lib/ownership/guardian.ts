import { spawn } from 'node:child_process'
import { closeSync, openSync } from 'node:fs'
import type { Socket } from 'node:net'
import { expecting } from '../errors/expected.ts'
import { programPath } from '../installation.ts'
import { NO_MARK_ARGUMENT, unmarkedEnv } from './marks.ts'
import type { Owner } from './owner.ts'

export interface Guardian {
  /** Tells the guardian that the cleanup is done, so that it ends without one. */
  dismiss(): void
}

/** A line on its stdin dismisses it; the end without one means that the supervisor died. */
const SCRIPT = `trap '' HUP INT; read -r _ || exec "$1" - "$2" "$3" "$4" <&3`

/**
 * Starts an idle sh, in its own session, that cleans up when this process dies. It holds the cleanup program open,
 * so that it still has it after the worktree and its node_modules are deleted.
 */
export function startGuardian(dir: string, owner: Owner): Guardian {
  const program = openSync(programPath('cleanup'), 'r')
  const args = [process.execPath, dir, JSON.stringify(owner), NO_MARK_ARGUMENT]
  const child = spawn('/bin/sh', ['-c', SCRIPT, 'harness-guardian', ...args], {
    cwd: '/',
    env: unmarkedEnv(),
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore', program],
  })
  closeSync(program)
  const input = child.stdin as Socket
  // Bun's pipes have no `unref`, and keep no process alive.
  input.on('error', expecting(['EPIPE', 'ECONNRESET'])).unref?.()
  child.unref()
  return { dismiss: () => void input.write('\n', () => input.destroy()) }
}
