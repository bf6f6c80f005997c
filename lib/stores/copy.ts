import { byServer } from './choose.ts'
import { copyFiles, openOnServer, withSeed } from './snapshots/whole-seed.ts'
import { runRecipe } from './steps/run.ts'
import type { Address, CopyRequest, Guest, OpenStore } from './store.ts'

/** One seed in all of a stack's stores. It needn't outlast its host. */
export interface Copy {
  /** In the order of the requests. */
  stores: OpenStore[]
  /** When a copy of a seed that depends on the time is too old to hand out, in epoch milliseconds. */
  expires?: number
}

/** One that fails is dropped, or a test run that tries again and again would collect them. */
export async function makeCopy(requests: CopyRequest[]): Promise<Copy> {
  const made: OpenStore[] = []
  return buildCopy(requests, made).catch(async (error) => {
    // The first error says more than any that the drop may meet.
    await Promise.allSettled([dropCopy(made)])
    throw error
  })
}

/** Each store joins `made` as soon as it is there. */
async function buildCopy(requests: CopyRequest[], made: OpenStore[]): Promise<Copy> {
  const { stores, expires } =
    (await fromSource(requests)) ?? (await fromSnapshot(requests, made)) ?? (await fromSteps(requests, made))
  const completed = stores.map(async ({ request, address }) => ({
    request,
    address: (await request.store.complete?.(request, address)) ?? address,
  }))
  const rank = ({ request }: OpenStore): number => requests.indexOf(request)
  return { stores: (await allOf(completed)).sort((one, other) => rank(one) - rank(other)), expires }
}

/** Drops what a copy has outside its folder. Guests go before the database whose server they are on. */
export async function dropCopy(stores: OpenStore[]): Promise<void> {
  for (const { request, address } of stores.toReversed()) await request.store.drop?.(address, request.owner.dir)
}

export function addressesOf(stores: OpenStore[]): Record<string, Address> {
  return Object.fromEntries(stores.map(({ request, address }) => [request.database.id, address]))
}

/** The stores of `requests` at addresses that another process has made. */
export function storesAt(requests: CopyRequest[], addresses: Record<string, Address>): OpenStore[] {
  return requests.flatMap((request) => {
    const address = addresses[request.database.id]
    return address ? { request, address } : []
  })
}

/** A clone of one store could disagree with the others, so only a store that is alone is cloned. */
async function fromSource([request, other]: CopyRequest[]): Promise<Copy | undefined> {
  const address = request?.source && !other && !request.withServices ? await request.store.clone?.(request) : undefined
  return request && address && { stores: [{ request, address }] }
}

function fromSnapshot(requests: CopyRequest[], made: OpenStore[]): Promise<Copy | undefined> {
  return withSeed(requests, async (parts) => {
    const copies = parts.map(({ requests: group, snapshot }) =>
      onServer(group, made, (request, guest) => request.store.copy(request, snapshot, guest)),
    )
    const stores = await allOf(copies)
    copyFiles(parts)
    return { stores, expires: parts[0]?.snapshot.expires }
  })
}

async function fromSteps(requests: CopyRequest[], made: OpenStore[]): Promise<Copy> {
  const stores = await allOf(
    byServer(requests).map((group) =>
      onServer(group, made, (request, guest) => request.store.makeEmpty(request, guest)),
    ),
  )
  await runRecipe(stores)
  return { stores }
}

function onServer(
  group: CopyRequest[],
  made: OpenStore[],
  make: (request: CopyRequest, guest?: Guest) => Promise<Address>,
): Promise<OpenStore[]> {
  return openOnServer(group, async (request, guest) => {
    const address = await make(request, guest)
    made.push({ request, address })
    return address
  })
}

/** A failure waits for the other servers, so that nothing is still being started once the cleanup has begun. */
async function allOf(made: Promise<OpenStore | OpenStore[]>[]): Promise<OpenStore[]> {
  await Promise.allSettled(made)
  return (await Promise.all(made)).flat()
}
