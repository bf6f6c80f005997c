import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { chooseSeed } from '../../config/choose.ts'
import type { Project, Seed } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { entriesOf, removeTree } from '../../home/paths.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import type { CopyRequest } from '../store.ts'
import { hasDatabase } from './record.ts'

/** The seed that a runtime directory's data came from, or for new data the one asked for. It is seeded only once. */
export function seedOfData(runtimeDir: string, project: Project, asked?: string): Seed | undefined {
  const chosen = chooseSeed(project, asked)
  const kept = keptSeed(runtimeDir)
  // A database that was made before the config had any seed has had none.
  if (!kept && !(chosen && hasDatabase(runtimeDir))) return chosen
  if (asked !== undefined && asked !== kept?.name) {
    throw new HarnessError({
      code: 'other-seed',
      message: `This worktree's data comes from ${kept ? `the seed ${kept.name}` : 'no seed'}, not ${asked}`,
      hint: `To replace the data, run harness reset ${asked}`,
    })
  }
  // The data outlives its seed's removal from the config. The steps may have been for a database that has gone too.
  const removed = kept && { ...kept, steps: project.databases.length > 0 ? kept.steps : [] }
  return project.seeds.find(({ name }) => name === kept?.name) ?? removed
}

export function keptSeed(runtimeDir: string): Seed | undefined {
  return unless(['record-damaged'], () => readRecord<Seed>(seedPath(runtimeDir), ['name']))
}

export function recordSeed(runtimeDir: string, seed: Seed | undefined): void {
  removeTree(seedingPath(runtimeDir))
  if (seed && !keptSeed(runtimeDir)) writeRecord(seedPath(runtimeDir), seed)
}

/**
 * A server's files can't be mixed with a seed's, so a seed with `needs` takes only an empty data folder. From here until
 * `recordSeed`, all that is in it comes from an unfinished seeding, and may be deleted.
 */
export function claimDataDir({ runtimeDir, dataDir, seed }: CopyRequest): void {
  if (!existsSync(seedingPath(runtimeDir)) && hasFiles(dataDir))
    throw new HarnessError({
      code: 'data-mismatch',
      message: `This worktree's services already have data, which the seed ${seed?.name} would overwrite`,
      hint: 'To replace the data with the seed, run harness reset',
    })
  writeRecord(seedingPath(runtimeDir), {})
}

/** Empties the data folder for a seed with `needs`, once `stop` has ended the services that could write there. */
export async function clearDataDir(request: CopyRequest, stop: (service: string) => Promise<void>): Promise<void> {
  const { runtimeDir, dataDir, project, withServices } = request
  if (!withServices && !existsSync(seedingPath(runtimeDir))) return
  // A server may write only as it stops. If there is data to refuse already, it needn't stop.
  if (hasFiles(dataDir)) claimDataDir(request)
  for (const { name } of project.services) await stop(name)
  claimDataDir(request)
  entriesOf(dataDir).forEach(removeTree)
}

export function hasFiles(dir: string): boolean {
  return readdirSync(dir, { withFileTypes: true }).some(
    (entry) => !entry.isDirectory() || hasFiles(join(dir, entry.name)),
  )
}

function seedingPath(runtimeDir: string): string {
  return join(runtimeDir, 'harness-seeding.json')
}

function seedPath(runtimeDir: string): string {
  return join(runtimeDir, 'harness-seed.json')
}
