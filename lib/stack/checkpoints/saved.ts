import { existsSync, lstatSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { suggest } from '../../config/spelling.ts'
import { HarnessError } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { entriesOf } from '../../home/paths.ts'
import { savedDir } from '../../ownership/folders.ts'

/** A runtime directory that has been set aside. Its folder's name is its whole record, so one rename saves it. */
export interface Checkpoint {
  name: string
  /** `named` is the user's. A reset has `replaced` the data, or a later checkpoint has `overwritten` its name. */
  kind: 'named' | 'replaced' | 'overwritten'
  /** The name that the user gave it. */
  savedAs?: string
  number: number
  /** In epoch milliseconds. */
  savedAt: number
  path: string
}

/**
 * An empty file in a runtime directory, which moves with it. `undo-target` is on the data that `reset --undo` is to lead
 * to, and `unfinished` on new data on which no stack has been ready yet.
 */
type Marker = 'undo-target' | 'unfinished'

const HOUR = 3_600_000

/** Data that was in use for weeks is worth no more than this, or it would outrank today's work. */
const WORKING_DAY = 8 * HOUR

const FOLDER = /^(\d+)\.(\d+)(?:\.(.+))?$/

/** Newest first. */
export function checkpointsOf(dir: string, mode: string): Checkpoint[] {
  const found = entriesOf(savedDir(dir, mode)).flatMap((path) => {
    const [, number, savedAt, savedAs] = FOLDER.exec(basename(path)) ?? []
    return number ? { savedAs, number: Number(number), savedAt: Number(savedAt), path } : []
  })
  return found
    .toSorted((a, b) => b.number - a.number)
    .map((one, index, all): Checkpoint => {
      const { savedAs, number } = one
      if (savedAs && all.findIndex((other) => other.savedAs === savedAs) === index)
        return { ...one, name: savedAs, kind: 'named' }
      return { ...one, name: `replaced-${number}`, kind: savedAs ? 'overwritten' : 'replaced' }
    })
}

/** The folder for the next checkpoint. Without a name, it is for data that a reset replaces. */
export function nextPath(dir: string, mode: string, name?: string): string {
  const number = (checkpointsOf(dir, mode)[0]?.number ?? 0) + 1
  return join(savedDir(dir, mode), [number, Date.now(), name ?? []].flat().join('.'))
}

export function findCheckpoint(dir: string, mode: string, name: string): Checkpoint {
  const all = checkpointsOf(dir, mode)
  const found = all.find((checkpoint) => checkpoint.name === name)
  if (found) return found
  const names = all.map((checkpoint) => checkpoint.name)
  throw new HarnessError({
    code: 'usage',
    message: `This worktree has no checkpoint "${name}"${mode === 'local' ? '' : ` in the mode ${mode}`}`,
    hint: names.length > 0 ? suggest(name, names) : 'To save one, run harness checkpoint NAME',
  })
}

/** The data that the last reset replaced, passing over what an earlier one had left half made. */
export function lastReplaced(dir: string, mode: string): Checkpoint | undefined {
  const replaced = checkpointsOf(dir, mode).filter(({ kind }) => kind === 'replaced')
  return replaced.find(({ path }) => !hasMarker(path, 'unfinished')) ?? replaced[0]
}

export function requireFitName(name: string): void {
  if (/^\w[\w.-]{0,63}$/.test(name) && !/^replaced-\d+$/.test(name)) return
  throw new HarnessError({
    code: 'usage',
    message: `"${name}" can't be a checkpoint's name`,
    hint: "Use up to 64 letters, digits, _, - and dots, as in before-import. Names such as replaced-1 are harness's own",
  })
}

/**
 * The unnamed checkpoints beyond the number to be `kept`, half of which are the newest. Those go whose data was in use
 * for the shortest time, for their age, so that a run of resets never pushes out the work that the first one replaced.
 */
export function surplusOf(
  checkpoints: Checkpoint[],
  kept: number,
  madeAt: (checkpoint: Checkpoint) => number = dataMadeAt,
): Checkpoint[] {
  const worthOf = (one: Checkpoint): number =>
    Math.min(Math.max(0, one.savedAt - madeAt(one)), WORKING_DAY) / (Math.abs(Date.now() - one.savedAt) + HOUR)
  const unnamed = checkpoints.filter(({ kind }) => kind !== 'named')
  const newest = unnamed.filter(({ path }) => !hasMarker(path, 'unfinished')).slice(0, Math.floor(kept / 2))
  const others = unnamed.filter((one) => !newest.includes(one))
  return others.toSorted((a, b) => worthOf(b) - worthOf(a)).slice(kept - newest.length)
}

/** A runtime directory gets this link at its first start. */
function dataMadeAt({ path }: Pick<Checkpoint, 'path'>): number {
  return lstatSync(join(path, 'owner.json'), { throwIfNoEntry: false })?.mtimeMs ?? Infinity
}

/** Whether a stack has ever been started on it. Otherwise it holds nothing. */
export function hasBeenUsed(runtimeDir: string): boolean {
  return dataMadeAt({ path: runtimeDir }) < Infinity || entriesOf(runtimeDir).some((file) => !isMarker(file))
}

export function setMarker(runtimeDir: string, marker: Marker, isSet: boolean): void {
  const file = join(runtimeDir, `harness-${marker}`)
  if (isSet) unless(MISSING, () => writeFileSync(file, ''))
  else rmSync(file, { force: true })
}

export function hasMarker(runtimeDir: string, marker: Marker): boolean {
  return existsSync(join(runtimeDir, `harness-${marker}`))
}

/** The files by which harness tells one runtime directory from another. A copy has its own. */
export function isMarker(file: string): boolean {
  return /^harness-(id-[\da-f]+|undo-target|unfinished|volumes\.json)$/.test(basename(file))
}
