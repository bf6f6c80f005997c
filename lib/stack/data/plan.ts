import { join } from 'node:path'
import type { VariableInputs } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { writeRecord } from '../../home/records.ts'
import { programArguments } from '../../installation.ts'
import { startDir } from '../../ownership/folders.ts'
import type { InternalService } from '../../services/service.ts'
import type { NamedStore } from '../../stores/choose.ts'
import { holdHost, holdOwnHost } from '../../stores/host.ts'
import type { Address, Location } from '../../stores/store.ts'
import { DATA_JOB, type Plan } from '../../supervisor/plan.ts'
import type { LiveRecord } from '../../supervisor/record.ts'
import { serverNameOf } from '../draft.ts'
import type { Link } from '../link.ts'
import { copyRequestFor } from './request.ts'

/** A store's part of a plan. */
export interface StorePlan extends Pick<Plan, 'storeAddress' | 'storeVariables' | 'internal'> {
  /** The services to start anew, even if they are running or have finished. */
  restart: string[]
}

/** What the job reads as it starts. */
export interface JobInput {
  inputs: VariableInputs
  nonce: string
  address: Address
  /** The services that its database is on. */
  servers: string[]
  report: string
}

/** Seconds. Recovery after a crash may take minutes, and the job's steps have timeouts of their own. */
const PATIENCE = { server: 600, job: 86_400 }

/** Finds or makes the stack's data, and says what the supervisor must run for it. */
export async function planStore(
  link: Link,
  inputs: Plan & VariableInputs,
  named: NamedStore,
  live: LiveRecord,
  progress: Progress,
): Promise<StorePlan> {
  const endsWithThisProcess = inputs.kind === 'temporary' && !link.owner.kept
  if (endsWithThisProcess && named.database.needs.length === 0) return planThrowaway(link, inputs, named, progress)
  return planKept(link, inputs, named, live, progress).catch(async (error) => {
    // A stack that was running before stays up, and must not pass for ready.
    if (!link.isOwn) await link.send({ kind: 'data-failed' }, progress)
    throw error
  })
}

/** The copy is complete before the stack starts. The stack holds its host, on whose server it may be, until it stops. */
async function planThrowaway(
  link: Link,
  inputs: VariableInputs,
  named: NamedStore,
  progress: Progress,
): Promise<StorePlan> {
  const hold = holdHost()
  let drop = async (): Promise<void> => {}
  link.afterStop(() => drop().finally(hold.release))
  const request = await copyRequestFor(inputs, named, { host: hold.scope, progress })
  const { address } = await request.store.copy(request)
  drop = async () => request.store.drop?.(address, link.dir)
  return { storeAddress: address, storeVariables: request.store.variablesOf(address), internal: [], restart: [] }
}

async function planKept(
  link: Link,
  plan: Plan & VariableInputs,
  named: NamedStore,
  live: LiveRecord,
  progress: Progress,
): Promise<StorePlan> {
  const { placeData } = await import('../../stores/kept/place.ts')
  const serverName = serverNameOf(plan.project) ?? ''
  const isRunning = (name: string): boolean => live.services[name]?.pid !== undefined
  const hold = holdOwnHost()
  const request = await copyRequestFor(plan, named, { host: hold.scope, progress })
  const { address, server, work, mustBeAlone } = await placeData(request, named, {
    owner: link.owner,
    port: plan.numbers[serverName] ?? 0,
    async stopServer() {
      if (isRunning(serverName)) await link.send({ kind: 'stop', services: [serverName] }, progress)
    },
  }).finally(hold.release)

  const servers = server ? [serverService(serverName, server)] : []
  // For new data the job waits for the server by itself, so that the two boot side by side.
  const needs = [...named.database.needs, ...(server && work !== 'seed' ? [serverName] : [])]
  const jobs = work ? [jobService(link, plan, { address, needs, servers: [serverName, ...needs] })] : []
  const users = mustBeAlone ? plan.project.services.map(({ name }) => name).filter(isRunning) : []
  return {
    storeAddress: address,
    storeVariables: request.store.variablesOf(address),
    internal: [...servers, ...jobs],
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
  { needs, ...rest }: Pick<JobInput, 'address' | 'servers'> & { needs: string[] },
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
