import { isDeepStrictEqual } from 'node:util'
import { claimPorts, type Claim } from '../ports/claim.ts'
import { portTaken } from '../ports/holder.ts'
import { isFree } from '../ports/probe.ts'
import type { Plan } from './plan.ts'
import { neighboursOf } from './record.ts'
import type { State } from './state.ts'

/** The stack's place among the others: its claimed blocks and its browser host. */
export class Berth {
  #held: { claim: Claim; wishes: unknown } | undefined

  /** Whether the plan can go on here: it asks for the same ports, and those that it isn't using are still free. */
  async fits({ ports, hosts }: Plan, idlePorts: number[]): Promise<boolean> {
    if (!isDeepStrictEqual(this.#held?.wishes, [ports, hosts])) return false
    return (await Promise.all(idlePorts.map(isFree))).every(Boolean)
  }

  async take(plan: Plan, state: State): Promise<void> {
    const { record, previous } = state
    const own = this.#held?.claim.ports ?? previous?.ports
    this.release()
    const others = (): number[] =>
      plan.kind === 'worktree' ? neighboursOf(plan.dir).flatMap(({ ports }) => ports.blocks) : []
    const claim = await claimPorts(plan.ports, { own, others })
    this.#held = { claim, wishes: [plan.ports, plan.hosts] }
    Object.assign(record, { plan, ports: claim.ports })
    const { first, preferred } = claim.ports
    if (plan.kind === 'worktree' && first !== preferred && first !== own?.first) {
      state.notice(
        `The block at port ${own?.preferred === preferred ? own.first : preferred} is taken, so this stack moved to ${first}`,
      )
    }
    chooseHost(plan, state)
    for (const [name, port] of Object.entries(plan.ports.pinned)) {
      if (!(await isFree(port)))
        throw await portTaken(
          name,
          port,
          `Stop that program, or remove services.${name}.port to get a port of this worktree's own`,
        )
    }
  }

  release(): void {
    this.#held?.claim.release()
    this.#held = undefined
  }
}

/** Publishing before looking means that of two worktrees that start at once, at least one sees the other. */
function chooseHost({ dir, hosts: [plain = 'localhost', unique] }: Plan, state: State): void {
  const { record } = state
  const remembered = record.host || state.previous?.host
  record.host = unique && remembered === unique ? unique : plain
  if (!unique || record.host === remembered) return
  state.publish()
  if (neighboursOf(dir).some(({ host }) => host === plain)) record.host = unique
}
