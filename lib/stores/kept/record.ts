import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import { DATABASE, type Database } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { entriesOf } from '../../home/paths.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import type { FilePart } from '../steps/sql-file.ts'
import type { NamedStore, Stage } from '../store.ts'
import type { Differences } from './differences.ts'
import type { Applied } from './history.ts'
import type { ToolFiles } from './tool-files.ts'

/** What a runtime directory knows of one store's data. */
export interface DataRecord {
  /** In words, such as `a SQLite file`. */
  place: string
  /** Until it is `whole`, anything there may be replaced. The stores of one seeding become that together. */
  stage: Stage | 'whole'
  /** The engine's own. The databases on one server have the same. */
  details: object
  /** Its name on that server, unless it was the first there. */
  guest?: string
  /** Whether it is new beside data that is whole, and so never gets the seed. */
  isJoining?: boolean
  /** Whether it is a copy of another worktree's, whose server has yet to take its own password. */
  hasOldPassword?: boolean
  /** The config's, when it was made. */
  locale?: string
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
export function readData(runtimeDir: string, { engine, database }: NamedStore): DataRecord | undefined {
  const file = recordPath(runtimeDir, database)
  const data = readIfSound(file)
  // A private server keeps its files in a folder of its engine's name.
  const hasStrayFiles = (): boolean =>
    engine.hasOwnServer(database) &&
    existsSync(join(runtimeDir, database.engine)) &&
    !recordsIn(runtimeDir).some(({ place }) => place === engine.placeOf(database))
  if (!data && database.engine !== 'files' && (existsSync(file) || hasStrayFiles())) {
    const message = `${file} is missing or damaged, so the data beside it can't be used`
    throw new HarnessError({ code: 'data-mismatch', message, hint: 'To start over from the seed, run harness reset' })
  }
  if (data?.stage !== 'whole') return data
  const describe = (place: string, locale?: string): string =>
    place.replace(`${DATABASE}.url`, `${database.key}.url`) + (locale ? `, in the locale ${locale}` : '')
  const [has, wanted] = [describe(data.place, data.locale), describe(engine.placeOf(database), database.locale)]
  if (has === wanted) return data
  throw new HarnessError({
    code: 'config',
    message: `This worktree's ${database.id === DATABASE ? 'data' : `database ${database.id}`} is in ${has}, but the config now asks for ${wanted}`,
    hint: 'Change the config back, or to replace the data, run harness reset',
  })
}

export function writeData(runtimeDir: string, { database }: NamedStore, data: DataRecord): DataRecord {
  writeRecord(recordPath(runtimeDir, database), data, FORMAT)
  return data
}

export function hasDatabase(runtimeDir: string): boolean {
  return recordsIn(runtimeDir).some(({ stage }) => stage === 'whole')
}

/** Those of all its databases, including any that the config no longer has. */
export function recordsIn(runtimeDir: string): DataRecord[] {
  return recordFilesIn(runtimeDir).map(([, data]) => data)
}

export function recordFilesIn(runtimeDir: string): [file: string, data: DataRecord][] {
  return entriesOf(runtimeDir).flatMap((file) => {
    const data = /^harness-database(-.+)?\.json$/.test(basename(file)) && readIfSound(file)
    return data ? [[file, data]] : []
  })
}

export function rewriteData(file: string, changes: Partial<DataRecord>): void {
  writeRecord(file, { ...readIfSound(file), ...changes }, FORMAT)
}

function readIfSound(file: string): DataRecord | undefined {
  const data = unless(['record-damaged'], () => readRecord<DataRecord | FirstFormat>(file, ['place'], FORMAT))
  if (!data || 'stage' in data) return data
  const { place, history, ...details } = data
  const applied = Object.entries(history ?? {}).map(([name, entry]) => ({ name, ...entry }))
  return { place, details, applied, stage: history ? 'whole' : 'empty' }
}

export function recordPath(runtimeDir: string, { id, key }: Database): string {
  return join(runtimeDir, key === DATABASE ? `harness-${id}.json` : `harness-${DATABASE}-${id}.json`)
}
