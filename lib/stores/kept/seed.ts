import { join } from 'node:path'
import { chooseSeed } from '../../config/choose.ts'
import type { Project, Seed } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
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
  if (seed && !keptSeed(runtimeDir)) writeRecord(seedPath(runtimeDir), seed)
}

function seedPath(runtimeDir: string): string {
  return join(runtimeDir, 'harness-seed.json')
}
