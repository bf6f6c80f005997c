import { readEnvFiles } from '../config/env-files.ts'
import type { Project, Setup } from '../config/project.ts'
import { inheritedVariables } from '../env/inherited.ts'
import { environmentOf } from '../env/variables.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { watchStep } from '../isolation/watch.ts'
import { runToEnd } from '../ownership/command.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { withRun } from '../ownership/run.ts'
import { sweepDeadOwners } from '../ownership/sweep/sweep.ts'
import { remedyFor, restrictingSandbox } from '../process/sandbox.ts'
import { withLocalBin, type Variables } from '../process/shell.ts'
import { engineOf } from '../stores/choose.ts'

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
  const env = withLocalBin({ ...(await setupEnvironment(project)), ...extra }, worktree.root)
  const launch = { file: '/bin/sh', args: ['-c', run], cwd: worktree.root, env }
  const client = { name: `The setup command ${run}`, project, env }
  const { failure, tail, timedOut } = await withRun(
    project,
    (scope) => watchStep(scope, client, () => runToEnd(scope, launch, timeout)),
    progress,
  )
  if (!failure) return
  const sandbox = restrictingSandbox()
  throw new HarnessError({
    code: 'setup-failed',
    message: `The setup command ${run} ${failure}`,
    detail: tail,
    hint: sandbox
      ? `It may need what ${sandbox.name} denies. ${remedyFor(sandbox, 'harness setup')}`
      : `${timedOut ? 'If it is only slow, raise its timeout' : 'Fix the cause, or change setup'} in ${project.file}; it runs again with the next command`,
  })
}

/** There is no stack yet, so the values in `env` that expand a name are left out. */
async function setupEnvironment(project: Project): Promise<Variables> {
  const { worktree, database, envFiles } = project
  const env = Object.fromEntries(Object.entries(project.env).filter(([, value]) => !value?.includes('${')))
  const files = await readEnvFiles(worktree.root, envFiles)
  // Code generators insist on a URL, and the one in a copied `.env` would be another checkout's.
  const computed = { HARNESS_WORKTREE: worktree.name, ...(database && { DATABASE_URL: engineOf(database).nowhere }) }
  return environmentOf({ files, computed, env }, inheritedVariables())
}
