import { expecting } from '../errors/expected.ts'
import { forgetResource, type Lifetime } from '../ownership/resources.ts'
import type { Address } from './postgres/address.ts'
import type { Holding } from './postgres/resource.ts'

/** Where one copy of a seed goes, and whose it is. */
export interface Site {
  /** For a database or schema on a server: lower-case, unique to its owner, and short enough for a suffix. */
  name: string
  runtimeDir: string
  dataDir: string
  /** The owner's folder, which records what must be released. */
  owner: string
  lifetime: Lifetime
  /** Whether it gets the bookkeeping for a reset. */
  resettable?: boolean
}

/** A copy of a seed, as plain data. */
export interface Copy {
  address: Address
  /** What to drop from the server, and the name of its record if it has one. */
  holding?: Holding & { record?: string }
}

/** The codes with which a server fails to drop something. */
export const OUT_OF_REACH: readonly string[] = ['unreachable', 'sign-in-refused', 'database-refused']

/** Drops a copy from its server. One that is out of reach goes with that server, or by its record in `owner`. */
export async function dropCopy({ holding }: Copy, owner: string): Promise<void> {
  if (!holding) return
  const { dropFromServer } = await import('./postgres/resource.ts')
  await dropFromServer(holding).then(
    () => holding.record && forgetResource(owner, holding.record),
    expecting(OUT_OF_REACH),
  )
}
