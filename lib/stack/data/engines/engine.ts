import type { Database } from '../../../config/project.ts'
import type { Address } from '../../../stores/postgres/address.ts'
import type { Copy, Site } from '../../../stores/copies.ts'
import type { Migrator } from '../../../stores/migrate.ts'
import type { Source } from '../../../stores/postgres/private.ts'
import type { Order } from '../../../stores/snapshots/snapshot.ts'
import type { Opened, Opening } from '../opening.ts'

/** All that stacks and tests ask of a kind of database. Its driver is loaded only by the call that needs it. */
export interface Engine<A extends Address = Address> extends Migrator<A> {
  /** Whether the services must let go of the database while a `.sql` file changes it. */
  migratesAlone: boolean
  /** Where the data is kept, in words, such as `a SQLite file`. Data is never taken from one place to another. */
  placeOf(database: Database): string
  /** Builds the seed's snapshot, unless it is there already. */
  prepare(order: Order): Promise<void>
  /** Finds a stack's database, or seeds one. */
  open(opening: Opening): Promise<Opened>
  /** Makes a copy of the seed that can be reset. */
  copy(order: Order, site: Site, source?: Source): Promise<Copy>
  /** For such a copy. `dir` is its folder. */
  resetter(order: Order, address: A, dir: string): Promise<Resetter>
  /** Runs `work` with the driver's own client. */
  withClient<T>(address: A, work: (client: unknown) => Promise<T>): Promise<T>
}

export interface Resetter {
  run(): void | Promise<void>
  close(): void | Promise<void>
}
