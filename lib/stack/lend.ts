import { inheritedVariables } from '../env/inherited.ts'
import { environmentOf } from '../env/variables.ts'
import { codeOf } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { isHomeWritable } from '../home/paths.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { MARK_VARIABLE } from '../ownership/marks.ts'
import { liveOwner } from '../ownership/owner.ts'
import { requireLoopback } from '../ownership/sandbox.ts'
import type { Variables } from '../process/shell.ts'
import { until } from '../process/until.ts'
import type { Worktree } from '../worktree/worktree.ts'
import type { Link } from './link.ts'
import { databaseNames } from './selection.ts'
import { isEstablished, runningStack, stackIn } from './status.ts'
import { TemporaryStack } from './temporary.ts'
import { projectInMode, requireSomethingToRun, up } from './up.ts'

export interface LentStack {
  /** They hold the stack's mark, so that a harness inside the command uses this stack too. */
  variables: Variables
  stop: () => Promise<void>
}

/**
 * A stack for the length of one command, where none could outlast it: the worktree's own, if its data can be written.
 * The answer is `undefined` if the worktree's stack is running already. No `services` means all.
 */
export async function lendStack(
  worktree: Worktree,
  services: string[],
  progress: Progress,
): Promise<LentStack | undefined> {
  const dir = worktreeDir(worktree)
  progress.waiting("another command's start of the stack")
  await until(() => !liveOwner(dir) || isEstablished(stackIn(dir) ?? {}))
  if (runningStack(worktree)) return undefined
  await requireLoopback()
  if (!isHomeWritable()) return lendCopy(worktree, services, progress)
  try {
    const { stack, link } = await up(worktree, { services, attach: true }, progress)
    return link.isOwn ? lent(link, environmentOf(stack.live.variables, inheritedVariables())) : undefined
  } catch (error) {
    // A command in another sandbox got there first.
    if (codeOf(error) === 'out-of-reach' && liveOwner(dir)) return lendStack(worktree, services, progress)
    throw error
  }
}

async function lendCopy(worktree: Worktree, services: string[], progress: Progress): Promise<LentStack> {
  const project = await projectInMode(worktree, undefined, progress)
  requireSomethingToRun(project)
  progress.notice(
    "This worktree's data is read-only here, so the command gets a fresh copy of the seed, which ends with it",
  )
  const databases = databaseNames(project.databases.map(({ id }) => id))
  const part = services.length > 0 ? { services: services.filter((name) => !databases.includes(name)) } : {}
  const stack = await TemporaryStack.start(project, part, progress)
  return lent(stack.link, stack.environment())
}

function lent(link: Link, variables: Variables): LentStack {
  return { variables: { ...variables, [MARK_VARIABLE]: `${link.owner.nonce}.+exec` }, stop: () => link.stop() }
}
