import { join } from 'node:path'
import { chooseSeed } from '../../config/choose.ts'
import type { Project, Seed } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { runtimeDirs } from '../../ownership/folders.ts'
import type { Plan } from '../../supervisor/plan.ts'

/** The seed that a mode's data came from, or for new data the one asked for. A runtime directory is seeded once. */
export function seedOfData(dir: string, project: Project, asked?: string): Seed | undefined {
  const chosen = chooseSeed(project, asked)
  const kept = keptSeed(dir, project.mode)
  if (!kept) return chosen
  if (asked !== undefined && asked !== kept.name) {
    throw new HarnessError({
      code: 'other-seed',
      message: `This worktree's data comes from the seed ${kept.name}, not ${asked}`,
      hint: `To replace the data, run harness reset ${asked}`,
    })
  }
  // The data outlives its seed's removal from the config.
  return project.seeds.find(({ name }) => name === kept.name) ?? kept
}

export function keptSeed(dir: string, mode: string): Seed | undefined {
  return unless(['record-damaged'], () => readRecord<Seed>(seedPath(dir, mode), ['name']))
}

export function recordSeed({ dir, project, seed }: Plan): void {
  if (seed && !keptSeed(dir, project.mode)) writeRecord(seedPath(dir, project.mode), seed)
}

function seedPath(dir: string, mode: string): string {
  return join(runtimeDirs(dir, mode).runtimeDir, 'harness-seed.json')
}
