import type { AgentName } from '../../init/agents/names.ts'
import { OUTSIDE_WARNING } from '../../init/agents/outside-sandbox.ts'
import { apply } from '../../init/changes.ts'
import { planInit, type InitPlan } from '../../init/plan.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, out, table, warn } from '../print.ts'

type Flags = JsonFlag & { dryRun?: boolean; example?: boolean; agent?: AgentName[]; outsideSandbox?: boolean }

const WOULD = { created: 'would create', updated: 'would update', unchanged: 'unchanged', kept: 'kept' }

export async function run(flags: Flags): Promise<void> {
  const { json, dryRun = false, example = false, agent: agents = [], outsideSandbox = false } = flags
  const worktree = findWorktree()
  const plan = await planInit(worktree, { example, agents, outsideSandbox })
  if (!dryRun) for (const change of plan.changes) apply(worktree.root, change)
  const { changes, guessed, todo, config = null } = plan
  const files = changes.map(({ path, action }) => ({ path, action }))
  if (json) answerJson({ path: worktree.root, dryRun, files, guessed, todo, config })
  else answer(...report(plan, worktree.root, dryRun))
  if (outsideSandbox) warn(`With ${dryRun ? 'those' : 'these'} settings, ${OUTSIDE_WARNING}`)
}

function report({ changes, guessed, todo, config }: InitPlan, root: string, dryRun: boolean): string[] {
  const changing = changes.some((change) => 'content' in change)
  const headline = !changing ? `Nothing to change in ${root}` : dryRun ? `A dry run in ${root}` : `Set up ${root}`
  const rows = changes.map(({ path, action }) => [out.dim(dryRun ? WOULD[action] : action), path])
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', out.bold(title), ...lines.map((line) => `  ${line}`.trimEnd())] : []
  return [
    `${dryRun ? out.dim('○') : out.green('✓')} ${headline}`,
    ...table(rows, '  '),
    ...section('The config', dryRun && config ? config.trimEnd().split('\n') : []),
    ...section('Guessed', guessed),
    ...section('Left to do', todo),
    ...(changing && !dryRun
      ? ['', `${out.dim('↳')} Commit these files. Then, in any worktree, run bin/harness up`]
      : []),
  ]
}
