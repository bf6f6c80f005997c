import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { MISSING, expecting, unless } from '../errors/expected.ts'
import { withBriefLock } from './brief-lock.ts'
import { privateDir } from '../home/paths.ts'
import { createRecord, readRecord } from '../home/records.ts'
import { HOLDER_KEYS, livenessOf, newNonce, thisProcess, type Holder } from './owner.ts'
import { until } from '../process/until.ts'

type Turn = Holder & { nonce: string }

/**
 * Runs `work` while no other process has the turn recorded in `file`. A turn lasts as long as its holder needs,
 * and passes on as soon as the holder dies. `waiting` hears who has it meanwhile, and may throw to give up.
 */
export async function withLock<T>(file: string, waiting: (holder: Holder) => void, work: () => Promise<T>): Promise<T> {
  const mine: Turn = { ...thisProcess(), nonce: newNonce() }
  await until(async () => {
    privateDir(dirname(file))
    if (unless(MISSING, () => createRecord(file, mine))) return true
    const holder = readLock(file)
    if (holder && livenessOf(holder) !== 'dead') waiting(holder)
    else await withBriefLock(file, () => endTurn(file, holder)).catch(expecting(MISSING))
    return false
  })
  try {
    return await work()
  } finally {
    endTurn(file, mine)
  }
}

export function readLock(file: string): Turn | undefined {
  return unless(['record-damaged'], () => readRecord<Turn>(file, HOLDER_KEYS))
}

function endTurn(file: string, turn: Turn | undefined): void {
  const current = turn ? readLock(file)?.nonce === turn.nonce : isDamaged(file)
  if (current) rmSync(file, { force: true })
}

function isDamaged(file: string): boolean {
  return unless(['record-damaged'], () => [readRecord<Turn>(file, HOLDER_KEYS)]) === undefined
}
