import type { Project, Seed } from '../../config/project.ts'
import { preferredPorts, type Ports } from '../../ports/blocks.ts'
import { claimPorts } from '../../ports/claim.ts'
import { temporaryRange } from '../../ports/hash.ts'
import { worktreePlan } from '../draft.ts'
import { portNeedsOf } from '../../supervisor/plan.ts'
import type { Facts } from '../../env/variables.ts'

const claimed = new Map<string, Promise<Ports>>()

/**
 * The facts of a temporary stack in `dir` that starts nothing. Its services' variables point into a block that this
 * process holds to its end, so that they never lead to another stack.
 */
export async function idleFacts(project: Project, seed: Seed | undefined, dir: string): Promise<Facts> {
  const needs = portNeedsOf({ ...project, database: undefined }, temporaryRange(dir), 'temporary')
  const key = needs.keys.join()
  if (key && !claimed.has(key))
    claimed.set(
      key,
      claimPorts(needs, { others: () => [] }).then(({ ports }) => ports),
    )
  const plan = { ...worktreePlan(project, seed), kind: 'temporary' as const, dir, ports: needs }
  return { plan, ports: (await claimed.get(key)) ?? preferredPorts(needs), host: 'localhost', services: {} }
}
