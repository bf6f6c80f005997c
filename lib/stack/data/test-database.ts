import { join } from 'node:path'
import { portKeys } from '../../config/names.ts'
import type { Project, Seed } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf, stackVariables, type VariableInputs } from '../../env/variables.ts'
import { HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import type { Progress } from '../../errors/progress.ts'
import { newNonce } from '../../home/nonce.ts'
import { entriesOf, privateDir, removeTree } from '../../home/paths.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import { creatorOf, runtimeDirs } from '../../ownership/folders.ts'
import { requireLoopback } from '../../ownership/sandbox.ts'
import type { Scope } from '../../ownership/scope.ts'
import { preferredPorts, type PortNeeds, type Ports } from '../../ports/blocks.ts'
import { claimPorts } from '../../ports/claim.ts'
import { newQueue } from '../../process/queue.ts'
import type { Variables } from '../../process/shell.ts'
import { presenceOf } from '../../process/system/presence.ts'
import { engineOf } from '../../stores/choose.ts'
import { dropCopy, makeCopy, type Copy } from '../../stores/copy.ts'
import type { Hold } from '../../stores/host.ts'
import { hasFiles } from '../../stores/kept/seed.ts'
import type { Address, CopyRequest, DatabaseStore, OpenStore, Resetter } from '../../stores/store.ts'
import { variablesOf } from '../../stores/variables.ts'
import { temporaryDraft } from '../draft.ts'
import { copyRequestsFor } from './request.ts'
import { recordedSuite } from './suite.ts'

export interface TestDatabaseOptions extends Pick<CopyRequest, 'resettable'> {
  project: Project
  seed?: Seed
  progress: Progress
  /** With `needs`: each database's copy on a server that is running already, by id. */
  sources?: Record<string, Address>
}

/** `copy.json`, by which another process can take a copy over, or drop it. */
interface CopyRecord extends Pick<Copy, 'expires'> {
  stores: { engine: string; address: Address }[]
  /** Its recipe's. */
  key: string
}

const claimed = new Map<string, Promise<Ports | undefined>>()

/** A copy of a seed for tests, in all of a stack's databases. It is a folder in its host, with no supervisor. */
export class TestDatabase {
  /** In the config's order. */
  readonly stores: OpenStore[]
  readonly #inputs: VariableInputs
  readonly #record: CopyRecord
  readonly #host: Scope
  readonly #inOrder = newQueue()
  readonly #resetters = new Map<OpenStore, Resetter>()

  private constructor(requests: CopyRequest[], inputs: VariableInputs, host: Scope, record: CopyRecord) {
    this.stores = record.stores.flatMap(({ address }, index) =>
      requests[index] ? { request: requests[index], address } : [],
    )
    this.#inputs = inputs
    this.#record = record
    this.#host = host
  }

  /**
   * `id` starts with the pid of the process that needs it. A database that an earlier process made under the same id,
   * from the same recipe, is taken over as it is.
   */
  static async open(
    options: TestDatabaseOptions,
    hold: Hold,
    id: string = `${process.pid}-${newNonce()}`,
  ): Promise<TestDatabase> {
    const { project, seed, progress, resettable, sources } = options
    if (project.databases.some((one) => one.url || engineOf(one).hasOwnServer(one))) await requireLoopback()
    const host = hold.scope()
    const dir = join(host.dir, 'databases', id)
    const draft = temporaryDraft(project, seed, dir)
    const { numbers } = await idlePorts({ ...draft.portNeeds, keys: project.services.flatMap(portKeys) })
    const inputs = { ...draft, numbers, host: 'localhost', storeVariables: {} }
    const requests = await copyRequestsFor(inputs, {
      name: `harness_${newNonce()}`,
      owner: { dir: host.dir, lifetime: { nonce: host.owner.nonce } },
      host: hold.scope,
      sources,
      resettable,
      progress,
    })
    const key = (await requests[0]?.recipe())?.key ?? ''
    const earlier = readRecord<CopyRecord>(join(dir, 'copy.json'))
    if (earlier?.key === key) return new TestDatabase(requests, inputs, host, earlier)

    await discard(host, dir)
    const { dataDir, credentialDir } = runtimeDirs(dir, project.mode)
    for (const folder of [dataDir, credentialDir]) privateDir(folder)
    const { stores, expires } = await makeCopy(requests).catch((error) => {
      removeTree(dir)
      throw error
    })
    if (requests[0]?.withServices && hasFiles(dataDir)) {
      await dropCopy(stores)
      removeTree(dir)
      throw needsStack(seed)
    }
    const record = {
      stores: stores.map(({ request, address }) => ({ engine: request.database.engine, address })),
      expires,
      key,
    }
    writeRecord(join(dir, 'copy.json'), record)
    return new TestDatabase(requests, inputs, host, record)
  }

  /** Each database's URL, by its name in the config. */
  get urls(): Record<string, string> {
    return Object.fromEntries(this.stores.map(({ request, address }) => [request.database.id, address.url]))
  }

  /** Whether it is still what this host would make now. */
  async isCurrentIn(host: Scope): Promise<boolean> {
    const { key, expires = Infinity } = this.#record
    return host === this.#host && Date.now() < expires && (await this.stores[0]?.request.recipe('again'))?.key === key
  }

  /** A whole environment for a program that uses it. */
  environment(): Variables {
    const variables = stackVariables({ ...this.#inputs, storeVariables: variablesOf(this.stores) })
    return environmentOf(variables, inheritedVariables(), recordedSuite(this.#inputs.project))
  }

  /** Resets the stores side by side. One that fails doesn't cut the others short. */
  reset(stores: OpenStore[] = this.stores): Promise<void> {
    const resetOne = async (store: OpenStore): Promise<void> => {
      const resetter =
        this.#resetters.get(store) ?? (await databaseStoreOf(store).resetterOf(store.request, store.address))
      this.#resetters.set(store, resetter)
      await resetter.run()
    }
    return this.#inOrder(async () => {
      const resets = stores.map(resetOne)
      await Promise.allSettled(resets)
      await Promise.all(resets)
    })
  }

  drop(): Promise<void> {
    return this.#inOrder(async () => {
      for (const resetter of this.#resetters.values()) await resetter.close()
      await discard(this.#host, this.#inputs.dir)
    })
  }
}

/** A test's copy has only databases. */
export function databaseStoreOf({ request }: OpenStore): DatabaseStore {
  return request.store as DatabaseStore
}

/** A worker that has ended may have left a spare, or a database that it never dropped. */
export async function dropAbandoned(host: Scope): Promise<void> {
  const abandoned = entriesOf(join(host.dir, 'databases')).filter((dir) => presenceOf(creatorOf(dir)) === 'none')
  for (const dir of abandoned) await discard(host, dir)
}

/** The databases alone would be half of that seed, and a reset of them half a reset. */
function needsStack(seed: Seed | undefined): HarnessError {
  return new HarnessError({
    code: 'config',
    message: `The seed ${seed?.name} keeps data in ${seed?.needs?.join(' and ')}, which a test database can't run or reset`,
    hint: "Give these tests a stack, with startStack or stack: 'fresh', or a seed without needs",
  })
}

async function discard(host: Scope, dir: string): Promise<void> {
  const copy = readRecord<CopyRecord>(join(dir, 'copy.json'))
  for (const store of copy?.stores.toReversed() ?? [])
    await (await engineOf(store).load()).drop?.(store.address, host.dir)
  removeTree(dir)
}

/**
 * Ports for services that aren't started. This process holds their block to its end, so that their variables never
 * lead to another stack. In a sandbox where nothing may listen, nothing can connect either, and they go unclaimed.
 */
async function idlePorts(needs: PortNeeds): Promise<Ports> {
  const key = needs.keys.join()
  if (key && !claimed.has(key)) {
    claimed.set(
      key,
      claimPorts(needs, { others: () => [] }).then(({ ports }) => ports, expecting(['EPERM'])),
    )
  }
  return (await claimed.get(key)) ?? preferredPorts(needs)
}
