import { spawn, type ChildProcessByStdio } from 'node:child_process'
import { closeSync, openSync, readdirSync } from 'node:fs'
import type { Socket } from 'node:net'
import { expecting } from '../errors/expected.ts'
import { programPath } from '../installation.ts'
import { MARK_DESCRIPTOR, NO_MARK_ARGUMENT, unmarkedEnv } from '../ownership/marks.ts'

/** It stops when its stdin ends. */
export type SupervisorProcess = ChildProcessByStdio<Socket, null, null>

/** Starts a supervisor that waits for its options, and ends if this process does first. */
export function spawnSupervisor(): SupervisorProcess {
  const nothing = openSync('/dev/null', 'r')
  const child = spawn(process.execPath, [programPath('start-supervisor'), NO_MARK_ARGUMENT], {
    cwd: '/',
    env: unmarkedEnv(),
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore', ...coverInherited(nothing)],
  }) as SupervisorProcess
  closeSync(nothing)
  // Bun's pipes have no `unref`, and keep no process alive.
  child.stdin.on('error', expecting(['EPIPE', 'ECONNRESET'])).unref?.()
  child.unref()
  return child
}

/** Node passes on the high descriptors that it inherited, so a stack would hold its caller's `flock 200` for good. */
function coverInherited(nothing: number): (number | 'ignore')[] {
  const high = readdirSync('/dev/fd')
    .map(Number)
    .filter((descriptor) => descriptor >= MARK_DESCRIPTOR && descriptor < 256)
  return Array.from({ length: Math.max(3, ...high) - 2 }, (_, index) => (high.includes(index + 3) ? nothing : 'ignore'))
}
