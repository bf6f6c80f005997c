import type { Server } from 'node:net'
import { blockPorts, noFreeBlock, placements, type PortNeeds, type Ports } from './blocks.ts'
import { acceptingAddress, isFree, listen } from './probe.ts'

export interface Claim {
  ports: Ports
  release: () => void
}

export interface Memory {
  own?: Ports
  /** The blocks that other existing worktrees remember. Asked at most once, and only for a block not our own. */
  others(): number[]
}

/** Takes the first usable blocks by listening on their first ports: the kernel is the registry, and a crash frees them. */
export async function claimPorts(needs: PortNeeds, memory: Memory): Promise<Claim> {
  for (const ports of unreserved(needs, memory)) {
    const servers: (Server | undefined)[] = await Promise.all(ports.blocks.map((port) => listen(port)))
    for (const server of servers) server?.unref()
    const release = (): void => servers.forEach((server) => server?.close())
    if (servers.every(Boolean) && (await Promise.all(blockPorts(ports).map(isFree))).every(Boolean))
      return { ports, release }
    release()
  }
  throw noFreeBlock(needs.range)
}

/** What `claimPorts` would take now. It binds nothing, which could push a starting stack off its block. */
export async function predictPorts(needs: PortNeeds, memory: Memory): Promise<Ports> {
  for (const ports of unreserved(needs, memory)) {
    const answers = await Promise.all([...ports.blocks, ...blockPorts(ports)].map(acceptingAddress))
    if (!answers.some(Boolean)) return ports
  }
  throw noFreeBlock(needs.range)
}

function* unreserved(needs: PortNeeds, memory: Memory): Generator<Ports> {
  let reserved: Set<number> | undefined
  const isReserved = (block: number): boolean =>
    !memory.own?.blocks.includes(block) && (reserved ??= new Set(memory.others())).has(block)
  for (const ports of placements(needs, memory.own)) if (!ports.blocks.some(isReserved)) yield ports
}
