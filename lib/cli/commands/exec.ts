import { checkOwnCommand } from '../../env/commands.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf } from '../../env/variables.ts'
import { factsOf } from '../../errors/error.ts'
import { isHomeWritable } from '../../home/paths.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { MARK_VARIABLE } from '../../ownership/marks.ts'
import { requireReachable } from '../../ownership/sandbox.ts'
import { othersDone, useStack } from '../../ownership/users.ts'
import { currentSandbox } from '../../process/sandbox.ts'
import { withLocalBin, type Variables } from '../../process/shell.ts'
import { outdatedIn } from '../../stack/code/versions.ts'
import { databaseNames } from '../../stack/selection.ts'
import { isEstablished, isInsideStackOf, runningStack } from '../../stack/status.ts'
import { askedServices, databaseUrlsOf, stateOf, troubleOf, type RunningStack } from '../../stack/view.ts'
import { DATA_JOB } from '../../supervisor/plan.ts'
import { findWorktree, type Worktree } from '../../worktree/worktree.ts'
import { handOver } from '../hand-over.ts'
import { warn } from '../print.ts'
import { withProgress } from '../progress.ts'
import { missingText } from '../stack-text.ts'

export async function run(command: string[], { needs = [] }: { needs?: string[] }): Promise<void> {
  const worktree = findWorktree()
  await checkOwnCommand(worktree, command, async () => (await import('../../stack/forecast.ts')).lastProject(worktree))
  // A migration script that wraps itself in `harness exec` must reach the database that it was started for.
  if (isInsideStackOf(worktree)) {
    await handOver(command, process.env)
    return
  }
  // It adds no mark, but what a test run starts through it is still that run's.
  const mark = { [MARK_VARIABLE]: process.env[MARK_VARIABLE] }
  const runWith = (variables: Variables): Promise<boolean> =>
    handOver(command, { ...mark, ...withLocalBin(variables, worktree.root, process.cwd()) })
  const dir = worktreeDir(worktree)
  await useStack(dir, 'harness exec', async () => {
    const lent =
      currentSandbox() &&
      (await withProgress(async (progress) =>
        (await import('../../stack/lend.ts')).lendStack(worktree, needs, progress),
      ))
    if (lent) {
      try {
        const wasInterrupted = await runWith(lent.variables)
        if (!wasInterrupted && isHomeWritable()) await withProgress((progress) => othersDone(dir, progress))
      } finally {
        await lent.stop()
      }
      return
    }
    const { live, owner } = await usableStack(worktree, needs)
    await requireReachable(owner)
    if (live.differences?.missing.length) warn(missingText(live.differences))
    await runWith(environmentOf(live.variables, inheritedVariables()))
  })
}

/** A service that won't start again is no reason to refuse the command, which may be there to find out why. */
async function usableStack(worktree: Worktree, needs: string[]): Promise<RunningStack> {
  const running = runningStack(worktree)
  if (running && (await isUsable(running, needs))) return running
  // Another try could repeat the first half of a migration, and the command may be there to mend it.
  if (running && isEstablished(running) && running.live.services[DATA_JOB]?.state === 'failed') {
    warn(`The stack is degraded: ${troubleOf(running)}. To try again, run harness up`)
    return running
  }
  const { upAfterSweep } = await import('./up.ts')
  try {
    return (await upAfterSweep(worktree, { services: needs.length > 0 ? needs : askedIn(running) })).stack
  } catch (error) {
    const degraded = runningStack(worktree)
    if (!degraded || !isEstablished(degraded) || needs.length > 0) throw error
    warn(`The stack is degraded: ${factsOf(error).message}`)
    return degraded
  }
}

/**
 * Whether it runs what the command needs, and has no service whose `inputs` have changed. Health isn't checked, so that
 * a service at a breakpoint stays there.
 */
async function isUsable(stack: RunningStack, needs: string[]): Promise<boolean> {
  const { record, live } = stack
  const runs = (name: string): boolean =>
    name in live.services || databaseNames(Object.keys(databaseUrlsOf(stack))).includes(name)
  if (stateOf(stack) !== 'ready' || !needs.every(runs)) return false
  const declared = Object.entries(live.code ?? {}).filter(([name, { inputs }]) => inputs && runs(name))
  return (await outdatedIn(Object.fromEntries(declared), record.worktree)).length === 0
}

/** None, which means all, unless only a part of the stack is running. */
function askedIn(stack: RunningStack | undefined): string[] {
  if (!stack) return []
  const asked = askedServices(stack)
  return asked.length < stack.record.services.length ? asked : []
}
