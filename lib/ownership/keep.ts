import { existsSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { until } from '../process/until.ts'
import { livenessOf } from './holder.ts'
import { joinLifeline } from './lifeline.ts'
import { isDisowned, type Owner } from './owner.ts'

/** Seconds in which a living supervisor answers, at a look every second. */
const ANSWER_TIMEOUT = 3

/**
 * Has this process, a supervisor, hold its owner's lifeline for good. Returns the check to call now and then,
 * which tells when the stack has been abandoned and must stop.
 */
export function keepOwner(dir: string, owner: Owner): () => boolean {
  if (owner.lifeline) joinLifeline(owner.lifeline)
  return () => {
    if (existsSync(questionPath(dir))) rmSync(questionPath(dir), { force: true })
    // Without its owner record, no command could find this stack again.
    if (isDisowned(dir, owner)) return true
    // An owner that took this stack over from a reset holds no pipe to it.
    return !owner.kept && !owner.temporary && livenessOf(owner) === 'dead'
  }
}

/** Asks through the folder itself, which reaches a supervisor on another machine, where its lifeline can't be read. */
export async function supervisorAnswers(dir: string): Promise<boolean> {
  writeFileSync(questionPath(dir), '')
  const answered = await until(() => !existsSync(questionPath(dir)), { timeout: ANSWER_TIMEOUT })
  rmSync(questionPath(dir), { force: true })
  return answered ?? false
}

function questionPath(dir: string): string {
  return join(dir, 'is-anyone-there')
}
