import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { HarnessError } from '../errors/error.ts'
import { MISSING, expecting, unless } from '../errors/expected.ts'
import { newNonce } from '../home/nonce.ts'
import { privateDir } from '../home/paths.ts'
import { createRecord } from '../home/records.ts'
import { until } from '../process/until.ts'
import { withBriefLock } from './brief-lock.ts'
import { livenessOf, readHolder, thisProcess, type Holder } from './holder.ts'
import { openLifeline } from './lifeline.ts'
import { placeOf } from './reach.ts'

type Lock = Holder & { nonce: string }

/** Seconds to wait for a holder that can't be judged from here, and so may never let go. */
const UNKNOWN_PATIENCE = 5

/**
 * Runs `work` while no other process has the lock recorded in `file`. A lock lasts as long as its holder needs,
 * and passes on as soon as the holder dies. `waiting` hears who has it meanwhile, and may throw to give up.
 */
export async function withLock<T>(file: string, waiting: (holder: Holder) => void, work: () => Promise<T>): Promise<T> {
  let judgedAt = process.uptime()
  const release = await until(async () => {
    const taken = takeDespitePurges(file)
    if (taken) return taken
    const holder = readLock(file)
    const liveness = holder ? livenessOf(holder) : 'dead'
    if (liveness !== 'unknown') judgedAt = process.uptime()
    if (!holder || liveness === 'dead') await breakLock(file, holder)
    else if (process.uptime() - judgedAt > UNKNOWN_PATIENCE) throw unknownHolderError(file, holder)
    else waiting(holder)
    return false
  })
  try {
    return await work()
  } finally {
    release()
  }
}

export function readLock(file: string): Lock | undefined {
  return unless(['record-damaged'], () => readHolder<Lock>(file))
}

/** Removes the lock of a dead holder, or a damaged one, unless another process has done so and taken it since. */
export async function breakLock(file: string, lock: Lock | undefined): Promise<void> {
  await withBriefLock(file, () => remove(file, lock)).catch(expecting(MISSING))
}

/** A purge may delete the folder meanwhile. One that is missing time after time can't be made, which is an error. */
function takeDespitePurges(file: string, tries = 5): (() => void) | undefined {
  if (tries === 1) return take(file)
  const attempt = unless(MISSING, () => ({ release: take(file) }))
  return attempt ? attempt.release : takeDespitePurges(file, tries - 1)
}

/** Returns the way to release the lock, if it was free. */
function take(file: string): (() => void) | undefined {
  if (readLock(file)) return undefined
  const nonce = newNonce()
  privateDir(dirname(file))
  const lifeline = openLifeline(`${file}.${nonce}.lifeline`)
  const mine: Lock = { ...thisProcess(), nonce, lifeline: lifeline.path }
  let taken = false
  try {
    taken = createRecord(file, mine)
  } finally {
    if (!taken) lifeline.remove()
  }
  if (!taken) return undefined
  return () => {
    remove(file, mine)
    lifeline.remove()
  }
}

function remove(file: string, lock: Lock | undefined): void {
  const isCurrent = lock ? readLock(file)?.nonce === lock.nonce : isDamaged(file)
  if (isCurrent) rmSync(file, { force: true })
  if (lock?.lifeline) rmSync(lock.lifeline, { force: true })
}

function isDamaged(file: string): boolean {
  return unless(['record-damaged'], () => [readHolder<Lock>(file)]) === undefined
}

function unknownHolderError(file: string, holder: Holder): HarnessError {
  return new HarnessError({
    code: 'owner-unknown',
    message: `A lock is held by pid ${holder.pid} ${placeOf(holder)}, which may still be running`,
    hint: `Wait for it, then try again. If that is gone for good, delete ${file}`,
  })
}
