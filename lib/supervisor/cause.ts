import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { MISSING, unless, UNWRITABLE } from '../errors/expected.ts'

/** A supervisor that is killed can write nothing, so it leaves this at its start, and takes it back at its end. */
export const KILLED = 'its supervisor was killed, or the machine restarted'

/** Why a stack that isn't running stopped, if nothing told it to. It completes "stopped since". */
export function readCause(dir: string): string | undefined {
  return unless(MISSING, () => readFileSync(join(dir, 'cause'), 'utf8')) || undefined
}

export function setCause(dir: string, cause: string | undefined): void {
  const file = join(dir, 'cause')
  unless(UNWRITABLE, () => (cause ? writeFileSync(file, cause, { mode: 0o600 }) : rmSync(file, { force: true })))
}
