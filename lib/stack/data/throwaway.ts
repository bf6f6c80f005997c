import { join } from 'node:path'
import type { Database, Project, Seed } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { stackEnvironment, type Facts } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { newNonce } from '../../home/nonce.ts'
import { entriesOf, privateDir, removeTree } from '../../home/paths.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { creatorOf, runtimeDirs } from '../../ownership/folders.ts'
import type { Scope } from '../../ownership/scope.ts'
import type { Variables } from '../../process/shell.ts'
import { presenceOf } from '../../process/system/presence.ts'
import { dropCopy, type Copy } from '../../stores/copies.ts'
import { variablesOf, type Address } from '../../stores/postgres/address.ts'
import type { Source } from '../../stores/postgres/private.ts'
import type { Order } from '../../stores/snapshots/snapshot.ts'
import type { Resetter } from './engines/engine.ts'
import { ENGINES } from './engines/engines.ts'
import type { Hold } from './host.ts'
import { idleFacts } from './idle-facts.ts'
import { jobOf, orderOf } from './order.ts'
import { recordedSuite } from './suite.ts'

export interface Wish {
  project: Project
  database: Database
  seed?: Seed
  progress: Progress
  /** A server that another process has started for `database.needs`. */
  source?: Source
}

/** A copy of a seed that can be reset. It is a folder in its host, with no process of its own. */
export class ThrowawayDatabase {
  readonly address: Address
  readonly #facts: Facts
  readonly #order: Order
  readonly #host: Scope
  #resetter: Resetter | undefined
  #queue: Promise<unknown> = Promise.resolve()

  private constructor(facts: Facts, order: Order, { address }: Copy) {
    this.address = address
    this.#facts = facts
    this.#order = order
    this.#host = order.host()
  }

  /**
   * `id` starts with the pid of the process that needs it. A database that an earlier process made under the same id,
   * from the same recipe, is taken over as it is.
   */
  static async open(wish: Wish, hold: Hold, id: string = `${process.pid}-${newNonce()}`): Promise<ThrowawayDatabase> {
    const host = hold.scope()
    const dir = join(host.dir, 'databases', id)
    const facts = await idleFacts(wish.project, wish.seed, dir)
    const job = jobOf(() => facts, wish.database, wish.progress)
    const order = orderOf(job, hold)
    const earlier = readRecord<Copy & { key: string }>(join(dir, 'copy.json'))
    if (earlier?.key === order.recipe.key) return new ThrowawayDatabase(facts, order, earlier)
    await discard(host, dir)
    const { runtimeDir, dataDir, credentialDir } = runtimeDirs(dir, wish.project.mode)
    for (const folder of [dataDir, credentialDir]) privateDir(folder)
    const lifetime = { nonce: host.owner.nonce }
    const site = { name: `harness_${newNonce()}`, runtimeDir, dataDir, owner: host.dir, lifetime, resettable: true }
    const copy = await ENGINES[wish.database.engine].copy(order, site, wish.source)
    writeRecord(join(dir, 'copy.json'), { ...copy, key: order.recipe.key })
    return new ThrowawayDatabase(facts, order, copy)
  }

  /** Whether it is still what this host would make from the recipe with that key. */
  isFrom(host: Scope, key: string): boolean {
    return host === this.#host && key === this.#order.recipe.key
  }

  /** A whole environment for a program that uses it. */
  environment(): Variables {
    const plan = { ...this.#facts.plan, databaseVariables: variablesOf(this.address) }
    return stackEnvironment({ ...this.#facts, plan }, inheritedVariables(), recordedSuite(plan.project))
  }

  reset(): Promise<void> {
    return this.#inOrder(async () => {
      this.#resetter ??= await ENGINES[this.address.engine].resetter(this.#order, this.address, this.#facts.plan.dir)
      await this.#resetter.run()
    })
  }

  drop(): Promise<void> {
    return this.#inOrder(async () => {
      await this.#resetter?.close()
      await discard(this.#host, this.#facts.plan.dir)
    })
  }

  #inOrder(work: () => Promise<void>): Promise<void> {
    const done = Promise.allSettled([this.#queue]).then(work)
    this.#queue = done
    return done
  }
}

/** A worker that has ended may have left a spare, or a database that it never dropped. */
export async function dropAbandoned(host: Scope): Promise<void> {
  const abandoned = entriesOf(join(host.dir, 'databases')).filter((dir) => presenceOf(creatorOf(dir)) === 'none')
  for (const dir of abandoned) await discard(host, dir)
}

async function discard(host: Scope, dir: string): Promise<void> {
  const copy = readRecord<Copy>(join(dir, 'copy.json'))
  if (copy) await dropCopy(copy, host.dir)
  removeTree(dir)
}
