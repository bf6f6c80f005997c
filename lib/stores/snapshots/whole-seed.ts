import { HarnessError } from '../../errors/error.ts'
import { byServer } from '../choose.ts'
import { addMissing, copyTree } from '../copy-tree.ts'
import { databaseName } from '../database-name.ts'
import type { Address, CopyRequest, Guest, OpenStore } from '../store.ts'
import { withSnapshot, type Builder, type Snapshot } from './snapshot.ts'

/** The stores on one server, and their part of a seed's snapshot. */
export interface Part {
  requests: [CopyRequest, ...CopyRequest[]]
  snapshot: Snapshot<object>
}

/**
 * Runs `use` on one snapshot of all the stores, built first if need be. If any store can't have one, none does: the
 * answer is `undefined`, and the steps have to run for each copy.
 */
export async function withSeed<T>(requests: CopyRequest[], use: (parts: Part[]) => Promise<T>): Promise<T | undefined> {
  const groups = byServer(requests)
  const builders = await Promise.all(groups.map(([first]) => first.store.builderOf(first)))
  if (!requests[0] || !builders.every((builder) => builder !== undefined)) return undefined
  return withSnapshot(requests[0], together(builders, groups), (whole) =>
    use(
      groups.map((group, index) => ({
        requests: group,
        snapshot: { ...whole, details: whole.details[index] ?? {}, guests: guestNamesIn(group) },
      })),
    ),
  )
}

/**
 * Copies the files that the steps wrote. The folder may have been in use before, and its files stay. For a seed that
 * needs services it is known to hold only an earlier attempt's, which must not be mixed with these.
 */
export function copyFiles([part]: Part[]): void {
  if (!part) return
  const { dataDir, withServices } = part.requests[0]
  if (withServices) copyTree(part.snapshot.dataDir, dataDir)
  else addMissing(part.snapshot.dataDir, dataDir)
}

/** What a new server calls its guests: all of `group` but the first. */
export function guestNamesIn([first, ...guests]: CopyRequest[]): string[] {
  const names = first ? [databaseName(first)] : []
  for (const request of guests) {
    const { id, key } = request.database
    const name = request.store.guests?.nameOf(request, names) ?? id
    if (names.includes(name)) {
      const message = `${key} would be called ${name}, as another database on its server is`
      throw new HarnessError({ code: 'config', message, hint: `Set ${key}.name to another name` })
    }
    names.push(name)
  }
  return names.slice(1)
}

/** Has `make` give each store on a new server its address, in order. All but the first are guests. */
export async function openOnServer(
  group: CopyRequest[],
  make: (request: CopyRequest, guest?: Guest) => Promise<Address>,
): Promise<OpenStore[]> {
  const names = guestNamesIn(group)
  const stores: OpenStore[] = []
  for (const [index, request] of group.entries()) {
    const [name, first] = [names[index - 1], stores[0]?.address]
    stores.push({ request, address: await make(request, name && first ? { name, first } : undefined) })
  }
  return stores
}

/** Each build runs inside the one before it, so that all the stores are there while the steps run. */
function together(builders: Builder<object>[], groups: CopyRequest[][]): Builder<object[], OpenStore[]> {
  return {
    version: [builders.map(({ version }) => version), groups.map(guestNamesIn)],
    keeps: builders.flatMap(({ keeps = [] }) => keeps),
    async isWhole(details) {
      const answers = await Promise.all(builders.map(async (builder, index) => builder.isWhole?.(details[index] ?? {})))
      return !answers.includes(false)
    },
    async build(draft) {
      const details: object[] = []
      const buildFrom = async (index: number, open: OpenStore[]): Promise<void> => {
        const builder = builders[index]
        if (!builder) return draft.seed(open)
        const seed = async (first: Address): Promise<void> =>
          buildFrom(index + 1, [...open, ...(await withGuests(groups[index] ?? [], first))])
        details[index] = await builder.build({ ...draft, seed })
      }
      await buildFrom(0, [])
      return details
    },
  }
}

function withGuests(group: CopyRequest[], first: Address): Promise<OpenStore[]> {
  return openOnServer(group, async (request, guest) => {
    const { guests } = request.store
    if (!guest || !guests) return first
    const address = guests.addressOf(guest)
    await guests.create(request, address)
    return address
  })
}
