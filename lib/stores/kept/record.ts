import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import type { NamedStore } from '../choose.ts'
import type { FilePart } from '../steps/sql-file.ts'
import type { Stage } from '../store.ts'
import type { Differences } from './differences.ts'
import type { Applied } from './history.ts'
import type { ToolFiles } from './tool-files.ts'

/** What a runtime directory knows of one store's data. */
export interface DataRecord {
  /** In words, such as `a SQLite file`. */
  place: string
  /** Until it is `whole`, anything there may be replaced. */
  stage: Stage
  /** The engine's own. */
  details: object
  /** The migrations that it has had. */
  applied: Applied[]
  /** How far it has got with files that commit more than once. */
  parts?: FilePart[]
  /** The files that its migration tools have been run with. */
  toolFiles?: ToolFiles
  /** Whether that last run ended before its work was done. */
  isToolCutOff?: boolean
  /** Stands for the migrations whose schema it was last compared with, or was built from. */
  compared?: string
  differences?: Differences
}

/** Format 1 had the migrations by name, and the engine's details at the top. */
interface FirstFormat {
  place: string
  history?: Record<string, Omit<Applied, 'name'>>
}

const FORMAT = 2

/** Whole data that the config no longer describes is refused, and left as it is. */
export function readData(runtimeDir: string, { name, engine, database }: NamedStore): DataRecord | undefined {
  const file = recordPath(runtimeDir, name)
  const data = readIfSound(file)
  // An engine with many files keeps them in a folder of its name.
  if (!data && [file, join(runtimeDir, database.engine)].some((path) => existsSync(path)) && name !== 'files') {
    const message = `${file} is missing or damaged, so the data beside it can't be used`
    throw new HarnessError({ code: 'data-mismatch', message, hint: 'To start over from the seed, run harness reset' })
  }
  if (data?.stage !== 'whole' || data.place === engine.placeOf(database)) return data
  throw new HarnessError({
    code: 'config',
    message: `This worktree's data is in ${data.place}, but the config now asks for ${engine.placeOf(database)}`,
    hint: 'Change the config back, or to replace the data, run harness reset',
  })
}

export function writeData(runtimeDir: string, { name }: NamedStore, data: DataRecord): DataRecord {
  writeRecord(recordPath(runtimeDir, name), data, FORMAT)
  return data
}

export function hasDatabase(runtimeDir: string): boolean {
  return readIfSound(recordPath(runtimeDir, 'database'))?.stage === 'whole'
}

function readIfSound(file: string): DataRecord | undefined {
  const data = unless(['record-damaged'], () => readRecord<DataRecord | FirstFormat>(file, ['place'], FORMAT))
  if (!data || 'stage' in data) return data
  const { place, history, ...details } = data
  const applied = Object.entries(history ?? {}).map(([name, entry]) => ({ name, ...entry }))
  return { place, details, applied, stage: history ? 'whole' : 'empty' }
}

function recordPath(runtimeDir: string, name: string): string {
  return join(runtimeDir, `harness-${name}.json`)
}
