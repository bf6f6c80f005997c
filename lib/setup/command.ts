import type { Project, Setup } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { watchStep } from '../isolation/watch.ts'
import { runToEnd } from '../ownership/command.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { withRun } from '../ownership/run.ts'
import { sweepDeadOwners } from '../ownership/sweep/sweep.ts'
import { remedyFor, restrictingSandbox } from '../process/sandbox.ts'
import { withLocalBin, type Variables } from '../process/shell.ts'

/** Runs one setup command to its end. Whatever it starts ends with it, or with this process. */
export async function runStep(
  project: Project,
  { run, timeout }: Setup,
  variables: Variables,
  progress: Progress,
): Promise<void> {
  const { worktree } = project
  progress.waiting(`setup: ${run}`)
  // A setup that was killed a moment ago may still have an installer at work here.
  await sweepDeadOwners(worktreeDir(worktree))
  const env = withLocalBin(variables, worktree.root)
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
