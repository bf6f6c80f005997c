import { withNeeds } from '../../config/names.ts'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import type { Member } from '../../ownership/find.ts'
import { system } from '../../process/system/system.ts'
import { processesOf } from '../health.ts'
import type { RunningStack } from '../view.ts'
import { lastChange, lastEdit } from './edits.ts'
import { outdatedIn } from './versions.ts'

/** Refuses a service in a terminal that a suite would have restarted, since a restart would end its user's debugger. */
export async function requireCurrentInTerminals(project: Project, stack: RunningStack, key: string): Promise<void> {
  for (const [name, { foreground }] of Object.entries(stack.live.services)) {
    if (!foreground || !(await isOld(project, stack, name))) continue
    throw new HarnessError({
      code: 'not-running',
      message: `${key}.stack is worktree, but ${name} runs in a terminal, and its code has changed since it started`,
      hint: `End it there, and run harness foreground ${name} again. To say which files are its code, set services.${name}.inputs, or [] if it reloads by itself`,
    })
  }
}

async function isOld({ worktree, services }: Project, stack: RunningStack, name: string): Promise<boolean> {
  const { code = {}, services: statuses } = stack.live
  const own = (await processesOf(stack)).members.filter((member) => member.name === name)
  // Its output is in no log, so a failed build shows only in the files.
  if ((await (await import('./old-build.ts')).unbuiltEdits(worktree.root, own)).length > 0) return true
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
