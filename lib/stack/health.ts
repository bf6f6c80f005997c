import { setTimeout } from 'node:timers/promises'
import { plainText } from '../errors/plain-text.ts'
import { quoteErrors } from '../errors/quote.ts'
import type { Line } from '../errors/transcript.ts'
import { findMembers, type Found } from '../ownership/find.ts'
import { recordedGroups } from '../ownership/groups.ts'
import { isLocal } from '../ownership/holder.ts'
import { whyUnreachable } from '../ownership/sandbox.ts'
import { isBusy } from '../process/busy.ts'
import { system } from '../process/system/system.ts'
import { faultOf, type Patient } from '../services/health/answers.ts'
import { CRASH_LINES, hasCrashed, type CrashSubject } from '../services/health/crash.ts'
import type { ServiceStatus } from '../services/service.ts'
import { LogReader } from './logs.ts'
import type { RunningStack } from './view.ts'

export interface HealthOptions {
  /** Waits for a reload to end. Otherwise a service that is reloading is `starting`. */
  awaitReloads?: boolean
  /** Services to leave unchecked. */
  except?: string[]
}

/** Seconds: for which any service may fail to answer, as one that restarts in place does, and of each look at its work. */
const GRACE = 2
const LOOK = 0.3
/** Seconds. A younger process may be only a pause between a watcher's looks. */
const MIN_AGE = 1.2
const ERROR_BYTES = 1500

/** The stack, with each service that its supervisor calls ready checked now. */
export async function checkedNow(stack: RunningStack, options: HealthOptions = {}): Promise<RunningStack> {
  const { owner, live, record } = stack
  if (live.phase === 'stopping' || (await whyUnreachable(owner))) return stack
  const checks = record.services.map(async ({ name, kind, scheme }) => {
    const status = live.services[name]
    if (status?.state !== 'ready' || options.except?.includes(name)) return []
    const scope = { owner, find: () => processesOf(stack) }
    const patient = { name, scheme, status, scope, port: record.ports.numbers[name], published: kind === 'compose' }
    return [[name, { ...status, ...(await healthOf(stack.dir, patient, options)) }]]
  })
  const checked = Object.fromEntries((await Promise.all(checks)).flat())
  return { ...stack, live: { ...live, services: { ...live.services, ...checked } } }
}

async function healthOf(dir: string, patient: Patient, options: HealthOptions): Promise<Partial<ServiceStatus>> {
  const { name, status, scope } = patient
  const app: CrashSubject = {
    name,
    lines: () => outputOf(dir, patient),
    processes: async () => (await scope.find()).members,
    trustsOnlyWatchers: !status.address,
  }
  const unhealthy = (ending: string): Partial<ServiceStatus> => {
    const log = Array.from(app.lines(), ({ text }) => text).join('\n')
    return { state: 'unhealthy', ending, error: quoteErrors(log, ERROR_BYTES) }
  }
  const start = process.uptime()
  for (; ; await setTimeout(100)) {
    const fault = await faultOf(patient)
    if (fault === 'none') return {}
    // It may be booting, or stopped at a breakpoint. Its terminal shows which.
    if (status.foreground) return fault === 'unknown' ? {} : { state: 'starting' }
    if (await hasCrashed(app, LOOK)) return unhealthy('has crashed')
    if (fault === 'unknown') return {}
    const waited = process.uptime() - start
    if (waited < GRACE) continue
    const mayWait = waited < (status.check?.timeout ?? 0) && (options.awaitReloads || fault.isClosed)
    if (!mayWait || !(await isReloading(app, status))) {
      // It may have come back during that look.
      if (!fault.isClosed || typeof (await faultOf(patient)) === 'object') return unhealthy(fault.what)
    } else if (!options.awaitReloads) return { state: 'starting' }
  }
}

/** Whether its watcher has lately started a new process, or something in it is at work, as a compiler is. */
async function isReloading(app: CrashSubject, { check }: ServiceStatus): Promise<boolean> {
  const own = async (): Promise<Found['members']> => (await app.processes()).filter(({ name }) => name === app.name)
  const oldest = check ? Math.min(check.timeout, (Date.now() - check.readyAt) / 1000) : 0
  const ages = (await own()).map((entry) => system.ageOf(entry))
  return ages.some((age) => age > MIN_AGE && age < oldest) || isBusy(own, LOOK)
}

/** What the service's present run has printed last. */
function outputOf(dir: string, { name, status: { startedAt = 0 } }: Patient): Line[] {
  return new LogReader(dir, [name])
    .read(CRASH_LINES)
    .filter(({ kind }) => kind === 'output')
    .map(({ time, text }) => ({ number: Date.parse(time), text: plainText(text).trimEnd() }))
    .filter(({ number, text }) => text && number >= startedAt)
}

/** From a sandbox with pids of its own, none can be seen. */
async function processesOf({ dir, owner }: RunningStack): Promise<Found> {
  if (!isLocal(owner)) return { members: [], all: [], daemons: [], complete: false }
  return findMembers({ owner, groups: recordedGroups(dir, owner.nonce) })
}
