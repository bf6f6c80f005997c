import { join } from 'node:path'
import { unless } from '../errors/expected.ts'
import { readRecord, UNREADABLE } from '../home/records.ts'
import { startDir, temporaryDirs, worktreeDirs } from '../ownership/folders.ts'
import { liveOwner, type Owner } from '../ownership/owner.ts'
import { tagsOf } from '../ownership/tags.ts'
import type { Ports } from '../ports/blocks.ts'
import { system } from '../process/system/system.ts'
import type { ProcessEntry } from '../process/system/types.ts'

/** A stack or a run that is alive. */
export interface Running {
  dir: string
  owner: Owner
}

/** Those whose loopback address is this process's too, the oldest first. */
export function runningOwners(): Running[] {
  const network = system.namespace('net')
  return [...worktreeDirs(), ...temporaryDirs()]
    .flatMap((dir) => {
      const owner = liveOwner(dir)
      return owner && (owner.network ?? network) === network ? { dir, owner } : []
    })
    .toSorted((a, b) => a.owner.supervisor.started - b.owner.supervisor.started)
}

/** The stack whose running service has been given the port. This finds a container's too, which has no mark. */
export function stackWithPort(port: number, candidates: Running[]): Running | undefined {
  return candidates.find(({ dir, owner }) => {
    const numbers = fieldOf<Ports>(join(dir, 'stack.json'), 'ports')?.numbers ?? {}
    const [name] =
      Object.keys(numbers)
        .find((key) => numbers[key] === port)
        ?.split('.') ?? []
    if (!name) return false
    const services = fieldOf<Record<string, { state: string }>>(
      join(startDir(dir, owner.nonce), 'live.json'),
      'services',
    )
    return ['starting', 'ready'].includes(services?.[name]?.state ?? '')
  })
}

/** Reads a record of any format, since another worktree may run another version of harness. */
function fieldOf<T>(file: string, key: string): T | undefined {
  return unless(UNREADABLE, () => readRecord<Record<string, T>>(file, [key], Infinity))?.[key]
}

/** The owner whose mark a process has. */
export async function ownerOfProcess(entry: ProcessEntry, candidates: Running[]): Promise<Running | undefined> {
  for (const candidate of candidates) {
    const { nonce } = candidate.owner
    if ((await tagsOf([entry], { nonce, quick: true })).get(entry.pid)?.startsWith(`${nonce}.`)) return candidate
  }
  return undefined
}

/** Such as `the stack of the worktree /src/shop`. */
export function ownerName({ owner }: Running): string {
  return `${owner.temporary ? 'a test run or temporary stack' : 'the stack'} of the worktree ${owner.root}`
}
