import { isDeepStrictEqual } from 'node:util'
import { ownerName, runningOwners, stackWithPort } from '../isolation/port-owner.ts'
import { claimPorts } from '../ports/claim.ts'
import { portTaken } from '../ports/holder.ts'
import { isFree } from '../ports/probe.ts'
import type { Draft } from './plan.ts'
import type { Place, Publisher } from './publisher.ts'
import { neighboursOf, rememberedStack } from './record.ts'

/** The stack's claim on its blocks of ports, and its browser host. */
export class PortLease {
  #held: { place: Place; draft: Draft; release: () => void } | undefined

  get place(): Place | undefined {
    return this.#held?.place
  }

  /** Whether the stack can stay where it is: it needs the same ports, and those of `idleKeys` are still free. */
  async fits({ portNeeds, hosts }: Draft, idleKeys: string[]): Promise<boolean> {
    if (!this.#held) return false
    const { draft, place } = this.#held
    if (!isDeepStrictEqual([draft.portNeeds, draft.hosts], [portNeeds, hosts])) return false
    return (await Promise.all(idleKeys.flatMap((key) => place.ports.numbers[key] ?? []).map(isFree))).every(Boolean)
  }

  async take(draft: Draft, publisher: Publisher): Promise<void> {
    const { dir, kind, portNeeds } = draft
    const earlier = this.place ?? rememberedStack(dir)
    this.release()
    const own = earlier?.ports
    const others = (): number[] => (kind === 'worktree' ? neighboursOf(dir).flatMap(({ ports }) => ports.blocks) : [])
    const { ports, release } = await claimPorts(portNeeds, { own, others })
    const { first, preferred } = ports
    if (kind === 'worktree' && first !== preferred && first !== own?.first) {
      const taken = own?.preferred === preferred ? own.first : preferred
      publisher.notice(`The block at port ${taken} is taken, so this stack moved to ${first}`)
    }
    const host = chooseHost(draft, earlier?.host, (choice) => publisher.adopt(draft, { ports, host: choice }))
    this.#held = { place: { ports, host }, draft, release }
    for (const [name, port] of Object.entries(portNeeds.pinned)) {
      if (await isFree(port)) continue
      const neighbours = runningOwners().filter((other) => other.dir !== dir)
      const stack = stackWithPort(port, neighbours)
      const unpin = `remove services.${name}.port to get a port of this worktree's own`
      const hint = stack ? `Wait until that stack is down, or ${unpin}` : `Stop that program, or ${unpin}`
      throw await portTaken(name, port, hint, stack && ownerName(stack))
    }
  }

  release(): void {
    this.#held?.release()
    this.#held = undefined
  }
}

/** Publishing before looking means that of two worktrees that start at once, at least one sees the other. */
function chooseHost({ dir, hosts }: Draft, remembered: string | undefined, publish: (host: string) => void): string {
  const [plain = 'localhost', unique] = hosts
  const host = unique && remembered === unique ? unique : plain
  publish(host)
  if (!unique || host === remembered || !neighboursOf(dir).some((other) => other.host === plain)) return host
  publish(unique)
  return unique
}
