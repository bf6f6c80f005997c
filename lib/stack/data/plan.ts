import { join } from 'node:path'
import { databaseServicesOf } from '../../config/names.ts'
import type { VariableInputs } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { writeRecord } from '../../home/records.ts'
import { programArguments } from '../../installation.ts'
import { startDir } from '../../ownership/folders.ts'
import type { InternalService } from '../../services/service.ts'
import { addressesOf, dropCopy, makeCopy } from '../../stores/copy.ts'
import { holdHost, holdOwnHost } from '../../stores/host.ts'
import type { Address, Location, OpenStore } from '../../stores/store.ts'
import { variablesOf } from '../../stores/variables.ts'
import { DATA_JOB, type Plan } from '../../supervisor/plan.ts'
import type { LiveRecord } from '../../supervisor/record.ts'
import type { Link } from '../link.ts'
import { copyRequestsFor } from './request.ts'

/** The stores' part of a plan. */
export interface StorePlan extends Pick<Plan, 'storeAddresses' | 'storeVariables' | 'internal'> {
  /** The services to start anew, even if they are running or have finished. */
  restart: string[]
}

/** What the job reads as it starts. */
export interface JobInput {
  inputs: VariableInputs
  nonce: string
  /** By database. */
  addresses: Record<string, Address>
  /** The services that its databases are on. */
  servers: string[]
  report: string
}

/** Seconds. Recovery after a crash may take minutes, and the job's steps have timeouts of their own. */
const PATIENCE = { server: 600, job: 86_400 }

/** Finds or makes the stack's data, and says what the supervisor must run for it. */
export async function planStores(
  link: Link,
  inputs: Plan & VariableInputs,
  live: LiveRecord,
  progress: Progress,
): Promise<StorePlan> {
  const endsWithThisProcess = inputs.kind === 'temporary' && !link.owner.kept
  if (endsWithThisProcess && databaseServicesOf(inputs.project).length === 0)
    return planThrowaway(link, inputs, progress)
  return planKept(link, inputs, live, progress).catch(async (error) => {
    // A stack that was running before stays up, and must not pass for ready.
    if (!link.isOwn) await link.send({ kind: 'data-failed' }, progress)
    throw error
  })
}

/** The copy is complete before the stack starts. The stack holds its host, on whose servers it may be, until it stops. */
async function planThrowaway(link: Link, inputs: VariableInputs, progress: Progress): Promise<StorePlan> {
  const hold = holdHost()
  let stores: OpenStore[] = []
  link.afterStop(() => dropCopy(stores).finally(hold.release))
  stores = (await makeCopy(await copyRequestsFor(inputs, { host: hold.scope, progress }))).stores
  return { storeAddresses: addressesOf(stores), storeVariables: variablesOf(stores), internal: [], restart: [] }
}

async function planKept(
  link: Link,
  plan: Plan & VariableInputs,
  live: LiveRecord,
  progress: Progress,
): Promise<StorePlan> {
  const { placeData } = await import('../../stores/kept/place.ts')
  const isRunning = (name: string): boolean => live.services[name]?.pid !== undefined
  const hold = holdOwnHost()
  const requests = await copyRequestsFor(plan, { host: hold.scope, progress })
  const { stores, servers, work, mustBeAlone } = await placeData(requests, {
    owner: link.owner,
    ports: plan.numbers,
    async stopServer(name) {
      if (isRunning(name)) await link.send({ kind: 'stop', services: [name] }, progress)
    },
  }).finally(hold.release)

  const [services, own] = [databaseServicesOf(plan.project), Object.keys(servers)]
  // For new data the job waits for the servers by itself, so that they boot side by side.
  const needs = work === 'seed' ? services : [...services, ...own]
  const addresses = addressesOf(stores)
  const jobs = work ? [jobService(link, plan, { addresses, needs, servers: [...own, ...services] })] : []
  const users = mustBeAlone ? plan.project.services.map(({ name }) => name).filter(isRunning) : []
  return {
    storeAddresses: addresses,
    storeVariables: variablesOf(stores),
    internal: [...Object.entries(servers).map(([name, server]) => serverService(name, server)), ...jobs],
    restart: [...users, ...jobs.map(({ name }) => name)],
  }
}

function serverService(name: string, { launch, readyLine, hints }: NonNullable<Location['server']>): InternalService {
  const ready = { kind: 'log', pattern: readyLine } as const
  return { kind: 'internal', name, launch, ready, hints, readyTimeout: PATIENCE.server, needs: [], restart: 'never' }
}

/** Seeding and migrating need the database's driver, which the supervisor is kept clear of. */
function jobService(
  { dir, owner: { nonce } }: Link,
  { inherited, ...inputs }: Plan & VariableInputs,
  { needs, ...rest }: Pick<JobInput, 'addresses' | 'servers'> & { needs: string[] },
): InternalService {
  const [file, report] = [join(startDir(dir, nonce), 'job.json'), join(startDir(dir, nonce), 'job-report.json')]
  writeRecord(file, { ...rest, inputs, nonce, report } satisfies JobInput)
  const launch = {
    file: process.execPath,
    args: [...programArguments('start-job'), file],
    cwd: inputs.project.worktree.root,
    env: inherited,
  }
  return {
    kind: 'internal',
    name: DATA_JOB,
    launch,
    ready: { kind: 'exit' },
    readyTimeout: PATIENCE.job,
    needs,
    restart: 'never',
    report,
  }
}
