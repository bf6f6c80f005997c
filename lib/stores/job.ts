import type { Database, EnvTemplate, Project, Seed } from '../config/project.ts'
import type { Progress } from '../errors/progress.ts'
import type { Scope } from '../ownership/scope.ts'
import type { Variables } from '../process/shell.ts'

/** A request for a seed's data, with what the work needs from the stack that asks. */
export interface Job {
  project: Project
  database: Database
  seed?: Seed
  progress: Progress
  /** The variables of the shell that asks. */
  inherited: () => Variables
  /** The stack's whole environment, with these computed variables in place of its own. */
  environment(variables: EnvTemplate): Variables
  /** Runs `work` under an owner of its own, which ends with it or with this process. */
  withScope<T>(work: (scope: Scope) => Promise<T>): Promise<T>
}
