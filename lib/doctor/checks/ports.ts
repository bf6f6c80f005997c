import type { Project } from '../../config/project.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { predictPorts } from '../../ports/claim.ts'
import { portTaken } from '../../ports/holder.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { worktreePortNeeds } from '../../stack/draft.ts'
import { runningStack } from '../../stack/status.ts'
import { neighboursOf, rememberedStack } from '../../supervisor/record.ts'
import { ok, problem, warning, type Finding } from '../finding.ts'

const UNPIN = 'remove port from the service, and have it listen on $PORT'

export async function checkPorts(project: Project): Promise<Finding[]> {
  const needs = worktreePortNeeds(project)
  const dir = worktreeDir(project.worktree)
  const running = runningStack(project.worktree)
  const others = (): number[] => neighboursOf(dir).flatMap(({ ports }) => ports.blocks)
  const { first, preferred } =
    running?.record.ports ?? (await predictPorts(needs, { own: rememberedStack(dir)?.ports, others }))
  const moved = first === preferred ? '' : ` (moved from ${preferred}, which was taken)`
  const pins = Object.entries(needs.pinned).map(async ([name, port]) => {
    const state = running?.live.services[name]?.state ?? 'stopped'
    const isOurs = running?.record.ports.numbers[name] === port && ['starting', 'ready'].includes(state)
    if (!isOurs && (await acceptingAddress(port))) return problem(await portTaken(name, port, `Stop that, or ${UNPIN}`))
    const message = `services.${name} pins port ${port}, so only one worktree at a time can run it`
    return warning(message, `To run several, ${UNPIN}`)
  })
  return [ok(`Port block ${first} is ${running ? "this stack's" : 'free'}${moved}`), ...(await Promise.all(pins))]
}
