import type { Ports } from '../../ports/blocks.ts'
import { runningStack } from '../../stack/status.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, out, table } from '../print.ts'
import { warnIfUnreachable } from '../unreachable.ts'

export async function run({ json, name }: JsonFlag & { name?: string }): Promise<void> {
  const { first, preferred, numbers } = await portsOf(name)
  const isServer = ([key]: [string, number]): boolean => key.startsWith('_')
  const services = Object.fromEntries(Object.entries(numbers).filter((entry) => !isServer(entry)))
  const database = Object.entries(numbers).find(isServer)?.[1]
  if (json) return answerJson({ first, moved: first !== preferred, services, database })
  const rows = Object.entries({ ...services, ...(database && { database }) }).map(([key, port]) => [key, String(port)])
  answer(`Block ${first}${first === preferred ? '' : out.dim(` (moved from ${preferred})`)}`, ...table(rows, '  '))
}

async function portsOf(name: string | undefined): Promise<Ports> {
  const worktree = findWorktree()
  const running = name === undefined ? runningStack(worktree) : undefined
  if (running) return warnIfUnreachable(worktree).then(() => running.record.ports)
  const { forecast, portsForName } = await import('../../stack/forecast.ts')
  return name === undefined ? (await forecast(worktree)).ports : portsForName(worktree, name)
}
