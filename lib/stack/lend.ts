import { inheritedVariables } from '../env/inherited.ts'
import { environmentOf } from '../env/variables.ts'
import type { Progress } from '../errors/progress.ts'
import { isHomeWritable } from '../home/paths.ts'
import { requireLoopback } from '../ownership/sandbox.ts'
import { othersDone } from '../ownership/users.ts'
import type { Variables } from '../process/shell.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { TemporaryStack } from './temporary.ts'
import { projectInMode, requireSomethingToRun, up } from './up.ts'

export interface LentStack {
  variables: Variables
  /** Waits for the commands that have begun to use it meanwhile. */
  stop: (progress: Progress) => Promise<void>
}

/** A stack for the length of one command, where none could outlast it: the worktree's own, if its data can be written. */
export async function lendStack(worktree: Worktree, progress: Progress): Promise<LentStack> {
  await requireLoopback()
  if (isHomeWritable()) {
    const { stack, link } = await up(worktree, { attach: true }, progress)
    const variables = environmentOf(stack.live.variables, inheritedVariables())
    const stop = async (stopping: Progress): Promise<void> => {
      if (link.isOwn) await othersDone(stack.dir, stopping).then(() => link.stop())
    }
    return { variables, stop }
  }
  const project = await projectInMode(worktree, undefined, progress)
  requireSomethingToRun(project)
  progress.notice(
    "This worktree's data is read-only here, so the command gets a fresh copy of the seed, which ends with it",
  )
  const stack = await TemporaryStack.start(project, {}, progress)
  return { variables: stack.environment(), stop: () => stack.stop() }
}
