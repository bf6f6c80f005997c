import type { StackSummary } from '../../stack/overview.ts'
import { statusOf } from '../../stack/status.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, duration, out, table } from '../print.ts'
import { glyphOf, printStack } from '../stack-text.ts'
import { warnIfUnreachable } from '../unreachable.ts'

export async function run({ json, all }: JsonFlag & { all?: boolean }): Promise<void> {
  if (!all) {
    const worktree = findWorktree()
    const view = await statusOf(worktree)
    if (view.state !== 'ready') process.exitCode = 3
    const isReachable = await warnIfUnreachable(worktree)
    return printStack(isReachable ? view : { ...view, reachable: false }, json)
  }
  const { allStacks } = await import('../../stack/overview.ts')
  const stacks = (await allStacks()).map(({ summary }) => summary)
  if (json) return answerJson(stacks)
  if (stacks.length === 0) return answer('There are no stacks')
  answer(
    ...table([['  STACK', 'STATE', 'AGE', 'MEMORY', 'ADDRESS'].map((title) => out.dim(title)), ...stacks.map(rowOf)]),
  )
}

function rowOf({ project, worktree, kind, state, ageSeconds, memoryBytes, browserUrl }: StackSummary): string[] {
  return [
    `${glyphOf(state)} ${project}/${worktree}${kind === 'temporary' ? out.dim(' (temporary)') : ''}`,
    state,
    ageSeconds === null ? '' : duration(ageSeconds).replace('.0', ''),
    memoryBytes === null ? '' : `${Math.round(memoryBytes / 2 ** 20)} MB`,
    state === 'stopped' ? '' : out.cyan(browserUrl ?? ''),
  ]
}
