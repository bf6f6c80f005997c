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
  const byEngine = Object.entries(numbers)
    .filter(isServer)
    .map(([key, port]) => [key.slice(1), port] as const)
  const [database, servers] = [byEngine[0]?.[1], byEngine.length > 1 ? Object.fromEntries(byEngine) : undefined]
  if (json) return answerJson({ first, moved: first !== preferred, services, database, servers })
  const shown = [...Object.entries(services), ...Object.entries(servers ?? (database ? { database } : {}))]
  const rows = shown.map(([key, port]) => [key, String(port)])
  answer(`Block ${first}${first === preferred ? '' : out.dim(` (moved from ${preferred})`)}`, ...table(rows, '  '))
}

async function portsOf(name: string | undefined): Promise<Ports> {
  const worktree = findWorktree()
  const running = name === undefined ? runningStack(worktree) : undefined
  if (running) return warnIfUnreachable(worktree).then(() => running.record.ports)
  const { forecast, portsForName } = await import('../../stack/forecast.ts')
  return name === undefined ? (await forecast(worktree)).ports : portsForName(worktree, name)
}
