import { readEnvFiles } from '../config/env-files.ts'
import type { Project, Setup } from '../config/project.ts'
import { inheritedVariables } from '../env/inherited.ts'
import { layer } from '../env/variables.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { runToEnd } from '../ownership/command.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { withRun } from '../ownership/run.ts'
import { sweepDeadOwners } from '../ownership/sweep/sweep.ts'
import { currentSandbox } from '../process/sandbox.ts'
import { withLocalBin, type Variables } from '../process/shell.ts'

/** Well-formed for code generators that insist on one, and a dead end, unlike another checkout's in a copied `.env`. */
const NO_DATABASE = {
  postgres: 'postgres://no-database-during-setup.invalid/none',
  sqlite: 'file:/dev/null/no-database-during-setup',
}

/** Runs one setup command to its end. Whatever it starts ends with it, or with this process. */
export async function runStep(
  project: Project,
  { run, timeout }: Setup,
  extra: Variables,
  progress: Progress,
): Promise<void> {
  const { worktree } = project
  progress.waiting(`setup: ${run}`)
  // A setup that was killed a moment ago may still have an installer at work here.
  await sweepDeadOwners(worktreeDir(worktree))
  const env = withLocalBin({ ...(await environmentOf(project)), ...extra }, worktree.root)
  const launch = { file: '/bin/sh', args: ['-c', run], cwd: worktree.root, env }
  const { failure, tail, timedOut } = await withRun(project, (scope) => runToEnd(scope, launch, timeout), progress)
  if (!failure) return
  const sandbox = currentSandbox()
  throw new HarnessError({
    code: 'setup-failed',
    message: `The setup command ${run} ${failure}`,
    detail: tail,
    hint: sandbox
      ? `It may need what ${sandbox.name} denies. Ask the user to approve running harness setup outside it`
      : `${timedOut ? 'If it is only slow, raise its timeout' : 'Fix the cause, or change setup'} in ${project.file}; it runs again with the next command`,
  })
}

/** There is no stack yet, so the values in `env` that expand a name are left out. */
async function environmentOf(project: Project): Promise<Variables> {
  const { worktree, database, envFiles } = project
  const env = Object.fromEntries(Object.entries(project.env).filter(([, value]) => !value?.includes('${')))
  const fileVariables = await readEnvFiles(worktree.root, envFiles)
  const computed = { HARNESS_WORKTREE: worktree.name, ...(database && { DATABASE_URL: NO_DATABASE[database.engine] }) }
  return layer({ ...project, env, fileVariables }, inheritedVariables(), computed)
}
