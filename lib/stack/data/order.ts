import type { Database } from '../../config/project.ts'
import type { Job } from '../../stores/job.ts'
import type { Order } from '../../stores/snapshots/snapshot.ts'
import { recipeOf } from '../../stores/steps/recipe.ts'
import type { Progress } from '../../errors/progress.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { withRun } from '../../ownership/run.ts'
import { stackEnvironment, type Facts } from '../../env/variables.ts'
import { sharedHost, type Hold } from './host.ts'
import { recordedSuite } from './suite.ts'

/** `facts` is asked at every step, since a stack's addresses become known as it comes up. */
export function jobOf(facts: () => Facts, database: Database, progress: Progress): Job {
  const { project, seed } = facts().plan
  return {
    project,
    database,
    seed,
    progress,
    inherited: inheritedVariables,
    environment(databaseVariables) {
      const now = facts()
      const inherited = { ...recordedSuite(project)?.hidden, ...inheritedVariables() }
      return stackEnvironment({ ...now, plan: { ...now.plan, databaseVariables } }, inherited)
    },
    withScope: (work) => withRun(project, work),
  }
}

export function orderOf(job: Job, { scope }: Hold): Order {
  const recipe = recipeOf(job)
  return { job, recipe, host: scope, routine: !recipe.reusable && sharedHost() !== undefined }
}
