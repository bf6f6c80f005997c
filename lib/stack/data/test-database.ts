import { join } from 'node:path'
import { portKeys } from '../../config/names.ts'
import type { Database, Project, Seed } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf, stackVariables, type VariableInputs } from '../../env/variables.ts'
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
import type { Hold } from '../../stores/host.ts'
import type { Address, Copy, CopyRequest, DatabaseStore, Resetter } from '../../stores/store.ts'
import { temporaryDraft } from '../draft.ts'
import { copyRequestFor } from './request.ts'
import { recordedSuite } from './suite.ts'

export interface TestDatabaseOptions extends Pick<CopyRequest, 'resettable' | 'source'> {
  project: Project
  database: Database
  seed?: Seed
  progress: Progress
}

/** `copy.json`, by which another process can take a copy over, or drop it. */
interface CopyRecord extends Copy {
  engine: string
  /** Its recipe's. */
  key: string
}

const claimed = new Map<string, Promise<Ports | undefined>>()

/** A copy of a seed for tests. It is a folder in its host, with no supervisor or other process of its own. */
export class TestDatabase {
  readonly address: Address
  readonly #store: DatabaseStore
  readonly #inputs: VariableInputs
  readonly #request: CopyRequest
  readonly #record: CopyRecord
  readonly #host: Scope
  readonly #inOrder = newQueue()
  #resetter: Resetter | undefined

  private constructor(store: DatabaseStore, inputs: VariableInputs, request: CopyRequest, record: CopyRecord) {
    this.address = record.address
    this.#store = store
    this.#inputs = inputs
    this.#request = request
    this.#record = record
    this.#host = request.host()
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
    const { project, database, seed, progress, resettable } = options
    const engine = engineOf(database)
    if (database.url || engine.hasOwnServer(database)) await requireLoopback()
    const host = hold.scope()
    const dir = join(host.dir, 'databases', id)
    const draft = temporaryDraft(project, seed, dir)
    const { numbers } = await idlePorts({ ...draft.portNeeds, keys: project.services.flatMap(portKeys) })
    const inputs = { ...draft, numbers, host: 'localhost', storeVariables: {} }
    const request = await copyRequestFor(
      inputs,
      { name: 'database', database, engine },
      {
        name: `harness_${newNonce()}`,
        owner: { dir: host.dir, lifetime: { nonce: host.owner.nonce } },
        host: hold.scope,
        source: options.source,
        resettable,
        progress,
      },
    )
    const store = await engine.load()
    const { key } = await request.recipe()
    const earlier = readRecord<CopyRecord>(join(dir, 'copy.json'))
    if (earlier?.key === key) return new TestDatabase(store, inputs, request, earlier)

    await discard(host, dir)
    const { dataDir, credentialDir } = runtimeDirs(dir, project.mode)
    for (const folder of [dataDir, credentialDir]) privateDir(folder)
    const record = { ...(await store.copy(request)), engine: database.engine, key }
    writeRecord(join(dir, 'copy.json'), record)
    return new TestDatabase(store, inputs, request, record)
  }

  /** Whether it is still what this host would make now. */
  async isCurrentIn(host: Scope): Promise<boolean> {
    const { key, expires = Infinity } = this.#record
    return host === this.#host && Date.now() < expires && (await this.#request.recipe('again')).key === key
  }

  /** A whole environment for a program that uses it. */
  environment(): Variables {
    const variables = stackVariables({ ...this.#inputs, storeVariables: this.#store.variablesOf(this.address) })
    return environmentOf(variables, inheritedVariables(), recordedSuite(this.#inputs.project))
  }

  withClient<T>(work: (client: unknown) => Promise<T>): Promise<T> {
    return this.#store.withClient(this.address, work)
  }

  reset(): Promise<void> {
    return this.#inOrder(async () => {
      this.#resetter ??= await this.#store.resetterOf(this.#request, this.address)
      await this.#resetter.run()
    })
  }

  drop(): Promise<void> {
    return this.#inOrder(async () => {
      await this.#resetter?.close()
      await discard(this.#host, this.#inputs.dir)
    })
  }
}

/** A worker that has ended may have left a spare, or a database that it never dropped. */
export async function dropAbandoned(host: Scope): Promise<void> {
  const abandoned = entriesOf(join(host.dir, 'databases')).filter((dir) => presenceOf(creatorOf(dir)) === 'none')
  for (const dir of abandoned) await discard(host, dir)
}

async function discard(host: Scope, dir: string): Promise<void> {
  const copy = readRecord<CopyRecord>(join(dir, 'copy.json'))
  if (copy) await (await engineOf(copy).load()).drop?.(copy.address, host.dir)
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
