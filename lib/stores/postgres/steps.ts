import type { PostgresAddress } from './address.ts'
import type { Job } from '../job.ts'
import { runProgram } from '../steps/program.ts'
import type { Recipe } from '../steps/recipe.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import type { Step, Target } from '../steps/step.ts'
import { applyFile } from './apply.ts'
import { keptInside } from './schemas.ts'

/** Takes an empty database to the seed. */
export async function runRecipe(
  job: Job,
  { migrations, steps }: Recipe,
  target: Target<PostgresAddress>,
): Promise<void> {
  for (const step of [...migrations, ...steps]) await runStep(job, step, target)
}

export async function runStep(job: Job, step: Step, target: Target<PostgresAddress>): Promise<void> {
  const { address, kept } = target
  job.progress.waiting(step.name)
  if (step.kind === 'sql') return applyFile(address, readSqlFile(job.project.worktree.root, step.name), kept)
  const run = (): Promise<void> => runProgram(job, step, target)
  return address.schema ? keptInside(address, step.name, run) : run()
}
