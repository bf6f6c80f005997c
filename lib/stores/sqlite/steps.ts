import { resolve } from 'node:path'
import type { SqliteAddress } from '../postgres/address.ts'
import type { Job } from '../job.ts'
import { runProgram } from '../steps/program.ts'
import type { Recipe } from '../steps/recipe.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import type { Step, Target } from '../steps/step.ts'
import { applyFile, copyDatabase } from './file.ts'
import { migrationsAfterFixture } from './fixture.ts'

/** Takes an empty database to the seed. A fixture that opens the seed comes before the migrations. */
export async function runRecipe(job: Job, { migrations, steps }: Recipe, target: Target<SqliteAddress>): Promise<void> {
  const [first, ...rest] = steps
  let all: Step[] = [...migrations, ...steps]
  if (first?.kind === 'fixture') {
    await runStep(job, first, target)
    all = [...migrationsAfterFixture(job.project.worktree.root, target.address.file, migrations), ...rest]
  }
  for (const step of all) await runStep(job, step, target)
}

export async function runStep(job: Job, step: Step, target: Target<SqliteAddress>): Promise<void> {
  const { address, kept } = target
  const { root } = job.project.worktree
  job.progress.waiting(step.name)
  if (step.kind === 'fixture') return copyDatabase(resolve(root, step.name), address.file)
  if (step.kind === 'sql') return applyFile(address.file, readSqlFile(root, step.name), kept !== undefined)
  return runProgram(job, step, target)
}
