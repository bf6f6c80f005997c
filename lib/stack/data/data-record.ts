import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Database } from '../../config/project.ts'
import type { History } from '../../stores/migrate.ts'
import type { ClusterFacts } from '../../stores/postgres/private.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { ENGINES } from './engines/engines.ts'

/** What a runtime directory knows of its database. */
export interface DataRecord {
  /** In words, such as `a private Postgres cluster`. */
  place: string
  /** The migrations that it has had. Absent until it is seeded, and until then anything there may be replaced. */
  history?: History
  /** Of the file, or of the database or schema on a server. */
  name?: string
  /** The server that holds it, unless that is one of the stack's services. */
  server?: string
  cluster?: ClusterFacts & { major: number }
}

const FILE = 'harness-database.json'

export const CLUSTER_FOLDER = 'postgres'

/** The record of data that is whole. Data that the config no longer describes is refused, and left as it is. */
export function seededData(runtimeDir: string, database: Database): DataRecord | undefined {
  const file = join(runtimeDir, FILE)
  const data = unless(['record-damaged'], () => readRecord<DataRecord>(file, ['place']))
  if (!data && [FILE, CLUSTER_FOLDER].some((name) => existsSync(join(runtimeDir, name)))) {
    const message = `${file} is missing or damaged, so the data beside it can't be used`
    throw new HarnessError({ code: 'data-mismatch', message, hint: 'To start over from the seed, run harness reset' })
  }
  if (!data?.history) return undefined
  if (data.place === placeOf(database)) return data
  throw new HarnessError({
    code: 'config',
    message: `This worktree's data is in ${data.place}, but the config now asks for ${placeOf(database)}`,
    hint: 'Change the config back, or to replace the data, run harness reset',
  })
}

export function recordData(runtimeDir: string, database: Database, data: Omit<DataRecord, 'place'>): void {
  writeRecord(join(runtimeDir, FILE), { ...data, place: placeOf(database) })
}

function placeOf(database: Database): string {
  return ENGINES[database.engine].placeOf(database)
}
