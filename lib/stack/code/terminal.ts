import { withNeeds } from '../../config/names.ts'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import type { Member } from '../../ownership/find.ts'
import { isBusy } from '../../process/busy.ts'
import { system } from '../../process/system/system.ts'
import { processesOf } from '../health.ts'
import type { RunningStack } from '../view.ts'
import { lastChange, lastEdit } from './edits.ts'
import { outdatedIn } from './versions.ts'

/** Seconds: of each look at a watcher's work, and for which a build may go on. */
const LOOK = 0.5
const BUILD_TIME = 60

/** Refuses a service in a terminal that a suite would have restarted, since a restart would end its user's debugger. */
export async function requireCurrentInTerminals(project: Project, stack: RunningStack, key: string): Promise<void> {
  for (const [name, { foreground }] of Object.entries(stack.live.services)) {
    if (!foreground) continue
    const own = async (): Promise<Member[]> =>
      (await processesOf(stack)).members.filter((member) => member.name === name)
    const end = process.uptime() + BUILD_TIME
    // Its watcher may be about to load the edit.
    for (let wasIdle = false; ; wasIdle = !(await isBusy(own, LOOK))) {
      // Its output is in no log, so a failed build shows only in the files.
      const isUnbuilt =
        (
          await (
            await import('./old-build.ts')
          ).unbuiltEdits(project.worktree.root, await own(), { trustsBundles: true })
        ).length > 0
      if (!isUnbuilt && !(await isOld(project, stack, name, await own()))) break
      if (!wasIdle && process.uptime() < end) continue
      const inputs = `To say which files are its code, set services.${name}.inputs, or [] if it reloads by itself`
      throw new HarnessError({
        code: 'not-running',
        message: `${key}.stack is worktree, but ${name} runs in a terminal, and its code has changed since it ${isUnbuilt ? 'was built' : 'started'}`,
        hint: `End it there, ${isUnbuilt ? 'build it, ' : ''}and run harness foreground ${name} again${isUnbuilt ? '' : `. ${inputs}`}`,
      })
    }
  }
}

async function isOld(
  { worktree, services }: Project,
  stack: RunningStack,
  name: string,
  own: Member[],
): Promise<boolean> {
  const { code = {}, services: statuses } = stack.live
  if (!(name in code)) return false
  const loadedAt = await lastStart(stack, name, own)
  const needed = withNeeds(services, [name]).map((other) => statuses[other])
  if (needed.some((job) => job?.state === 'done' && (job.startedAt ?? 0) > loadedAt)) return true
  const inputs = code[name]?.inputs
  if (!inputs) return (await lastEdit(worktree, loadedAt)) > loadedAt
  const version = statuses[name]?.version ?? ''
  if ((await outdatedIn({ [name]: { inputs, version } }, worktree)).length === 0) return false
  const { stamps } = (await import('../../setup/inputs.ts')).surveyInputs(worktree.root, inputs)
  return lastChange(worktree.root, Object.keys(stamps)) > loadedAt
}

/** When it moved to the terminal, or when a watcher there last started its listener. */
async function lastStart(stack: RunningStack, name: string, own: Member[]): Promise<number> {
  const port = stack.record.ports.numbers[name]
  const listeners = port === undefined ? [] : await system.listeners(own.map(({ pid }) => pid))
  const starts = own
    .filter(({ pid }) => listeners?.some((listener) => listener.pid === pid && listener.port === port))
    .map((entry) => Date.now() - system.ageOf(entry) * 1000)
  // Of a server with workers, the first has loaded the code.
  return Math.max(stack.live.services[name]?.startedAt ?? 0, starts.length > 0 ? Math.min(...starts) : 0)
}
