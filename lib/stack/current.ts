import { DATABASE, type Project } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { requireReachable } from '../ownership/sandbox.ts'
import { lastEdit } from './code/edits.ts'
import { requireCurrentInTerminals } from './code/terminal.ts'
import { outdatedIn } from './code/versions.ts'
import { checkedNow } from './health.ts'
import { isEstablished, runningStack } from './status.ts'
import { askedServices, databaseUrlsOf, stateOf, troubleOf, type RunningStack } from './view.ts'

/** The worktree's own stack for a suite's tests: working, and on the code and migrations that are checked out. `key` names the suite. */
export async function currentStack(project: Project, key: string, progress: Progress): Promise<RunningStack> {
  const { worktree } = project
  const notReady = (trouble?: string): HarnessError =>
    new HarnessError({
      code: 'not-running',
      message: `${key}.stack is worktree, but this worktree's stack is not ready${trouble ? `: ${trouble}` : ''}`,
      hint: 'To start it, run harness up',
    })
  let stack = runningStack(worktree)
  if (!stack || !isEstablished(stack)) throw notReady()
  // A migration that has failed is not tried again for a suite.
  if (troubleOf(stack, /^_/)) throw notReady(troubleOf(stack))
  await requireReachable(stack.owner)
  const edited = await editedIn(stack)
  const outdated = await outdatedIn(stack.live.code ?? {}, worktree)
  const services = askedServices(stack)
  const isBehind = await isDataBehind(stack)
  if (isBehind || [...edited, ...outdated].some((name) => services.includes(name))) {
    const { up } = await import('./up.ts')
    stack = (await up(worktree, { services: isBehind ? [...services, DATABASE] : services, renew: edited }, progress))
      .stack
  } else stack = await checkedNow(stack, { awaitReloads: true })
  await requireCurrentInTerminals(project, stack, key)
  if (stateOf(stack) !== 'ready') throw notReady(troubleOf(stack))
  return stack
}

async function isDataBehind(stack: RunningStack): Promise<boolean> {
  if (Object.keys(databaseUrlsOf(stack)).length === 0) return false
  return (await import('./data/behind.ts')).haveMigrationsChanged(stack)
}

/** The services without `inputs` that started before the last edit. One in a terminal is its user's to restart. */
async function editedIn({ record, live }: RunningStack): Promise<string[]> {
  const starts = Object.entries(live.code ?? {}).flatMap(([name, { inputs }]) => {
    const { startedAt, foreground } = live.services[name] ?? {}
    return inputs || foreground || !startedAt ? [] : { name, startedAt }
  })
  if (starts.length === 0) return []
  const editedAt = await lastEdit(record.worktree, Math.min(...starts.map(({ startedAt }) => startedAt)))
  return starts.filter(({ startedAt }) => startedAt < editedAt).map(({ name }) => name)
}
