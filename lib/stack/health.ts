import { setTimeout } from 'node:timers/promises'
import { condense } from '../errors/condense.ts'
import { findErrors } from '../errors/find.ts'
import { isTraceLine } from '../errors/line-kinds.ts'
import { plainText } from '../errors/plain-text.ts'
import { quoteFailure } from '../errors/quote.ts'
import type { Line } from '../errors/transcript.ts'
import { findMembers, type Found, type Member } from '../ownership/find.ts'
import { recordedGroups } from '../ownership/groups.ts'
import { isLocal } from '../ownership/holder.ts'
import { whyUnreachable } from '../ownership/sandbox.ts'
import { isBusy } from '../process/busy.ts'
import { system } from '../process/system/system.ts'
import { serviceFailure } from '../services/failure.ts'
import { faultOf, type Patient } from '../services/health/answers.ts'
import {
  CRASH_LINES,
  hasCrashed,
  lastComplaint,
  ownProcesses,
  runsOldCode,
  sinceLastTry,
  type CrashSubject,
} from '../services/health/crash.ts'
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
const ERROR_BYTES = 800
/** Old code goes on logging requests after its build has failed. */
const BUILD_LINES = 2000
const OLD_CODE = 'runs old code, since its last build failed'

/** The stack, with each service that its supervisor calls ready checked now, and each failed one's error. */
export async function checkedNow(stack: RunningStack, options: HealthOptions = {}): Promise<RunningStack> {
  const { owner, live, record } = stack
  if (live.phase === 'stopping' || (await whyUnreachable(owner))) return stack
  const checks = record.services.map(async ({ name, kind, scheme }) => {
    const status = live.services[name]
    if (!status || options.except?.includes(name)) return []
    if (status.state === 'failed') return [[name, { ...status, error: errorIn(outputOf(stack.dir, name, status)) }]]
    if (status.state !== 'ready') return []
    const scope = { owner, find: () => processesOf(stack) }
    const patient = { name, scheme, status, scope, port: record.ports.numbers[name], published: kind === 'compose' }
    let health = await healthOf(stack.dir, patient, options)
    const build =
      health.state || kind !== 'command' || status.foreground ? 'current' : await buildOf(stack, name, status, options)
    if (build === 'rebuilt') health = await healthOf(stack.dir, patient, options)
    else if (build !== 'current') health = { state: 'unhealthy', ending: OLD_CODE, error: build.error }
    return [[name, { ...status, ...health }]]
  })
  const checked = Object.fromEntries((await Promise.all(checks)).flat())
  return { ...stack, live: { ...live, services: { ...live.services, ...checked } } }
}

/** Fails if a service that began after `since` answers only because an earlier build was there, and its own has failed. */
export async function requireBuilt(stack: RunningStack, since: number): Promise<void> {
  let members: Promise<Found> | undefined
  const except: string[] = []
  for (const [name, { state, startedAt = 0 }] of Object.entries(stack.live.services)) {
    const isNew =
      state === 'ready' &&
      startedAt >= since &&
      stack.record.services.some((one) => one.name === name && one.kind === 'command')
    const lines = isNew ? buildOutputOf(stack, name) : []
    const isSuspect =
      isNew && (lastComplaint(lines) || mayBuild(stack, name, lines, await (members ??= processesOf(stack))))
    if (!isSuspect) except.push(name)
  }
  if (except.length === Object.keys(stack.live.services).length) return
  const { live } = await checkedNow(stack, { awaitReloads: true, except })
  for (const [name, { state, ending = '', error }] of Object.entries(live.services))
    if (state === 'unhealthy') throw serviceFailure(name, ending, error)
}

/** Whether a watcher has spoken, or another program runs beside the app, as a compiler does before its first word. */
function mayBuild(stack: RunningStack, name: string, lines: Line[], { members }: Found): boolean {
  const builders = buildersOf(stack, name)
  const own = members.filter((member) => builders.includes(member.name))
  const childless = own.filter(({ pid }) => !own.some(({ parent }) => parent === pid))
  // In `compiler & app`, the shell may become the app, and so the compiler's parent.
  const app = stack.live.services[name]?.check?.listener?.pid
  return (
    childless.length > 1 || own.some(({ parent }) => parent === app) || lines.some(({ text }) => /\bwatch/i.test(text))
  )
}

async function healthOf(dir: string, patient: Patient, options: HealthOptions): Promise<Partial<ServiceStatus>> {
  const { name, status, scope } = patient
  const app: CrashSubject = {
    name,
    lines: () => outputOf(dir, name, status),
    processes: async () => (await scope.find()).members,
    trustsOnlyWatchers: !status.address,
  }
  const unhealthy = (ending: string): Partial<ServiceStatus> => ({
    state: 'unhealthy',
    ending,
    error: errorIn(app.lines()),
  })
  const start = process.uptime()
  for (; ; await setTimeout(100)) {
    const fault = await faultOf(patient)
    if (typeof fault === 'string' && (await runsOldCode(app))) return unhealthy(OLD_CODE)
    if (fault === 'none') return {}
    if (await hasCrashed(app, LOOK)) return unhealthy('has crashed')
    if (fault === 'unknown') return {}
    const waited = process.uptime() - start
    if (waited < GRACE) continue
    // It may be booting, or stopped at a breakpoint. Its terminal shows which.
    if (status.foreground) return { state: 'starting' }
    const mayWait = waited < (status.check?.timeout ?? 0) && (options.awaitReloads || fault.isClosed)
    if (!mayWait || !(await isReloading(app, status))) {
      // It may have come back during that look.
      if (!fault.isClosed || typeof (await faultOf(patient)) === 'object') return unhealthy(fault.what)
    } else if (!options.awaitReloads) return { state: 'starting' }
  }
}

/**
 * Gives the compiler's error if the service runs a build from before an edit, and a compiler has complained since.
 * `rebuilt` means that it waited for a build, after which the app may be restarting.
 */
async function buildOf(
  stack: RunningStack,
  name: string,
  status: ServiceStatus,
  { awaitReloads }: HealthOptions,
): Promise<'current' | 'rebuilt' | { error: string[] }> {
  const membersOf = async (names: string[]): Promise<Member[]> =>
    (await processesOf(stack)).members.filter((member) => names.includes(member.name))
  const end = process.uptime() + (status.check?.timeout ?? 0)
  for (let looks = 0, wasIdle = false; ; looks++) {
    const lines = buildOutputOf(stack, name)
    const complaint = lastComplaint(lines)
    if (!complaint && !(awaitReloads && mayBuild(stack, name, lines, await processesOf(stack))))
      return looks > 0 ? 'rebuilt' : 'current'
    const { unbuiltEdits } = await import('./code/old-build.ts')
    const edits = await unbuiltEdits(stack.record.worktree.root, await membersOf([name]), {
      complaint,
      trustsBundles: complaint?.isOfTypes ?? false,
    })
    // A later edit may have mended the build, and left its output as it was.
    if (complaint && edits.length > 0 && edits.every((editedAt) => editedAt < complaint.number + 1)) {
      // A compiler that builds in spite of its complaints has the app restarted in a moment.
      const isQuiet = Date.now() - complaint.number > GRACE * 1000 && (!awaitReloads || wasIdle)
      const isSettled = isQuiet || process.uptime() > end
      if (isSettled) return { error: gistOf(lines.filter(({ number }) => Math.abs(number - complaint.number) < 1000)) }
    } else if (edits.length === 0 || !awaitReloads || wasIdle || process.uptime() > end)
      return looks > 0 ? 'rebuilt' : 'current'
    wasIdle = !(await isBusy(() => membersOf(buildersOf(stack, name)), LOOK))
  }
}

/** A service's compiler runs inside it, or as another service that has no port. */
function buildersOf({ record, live }: RunningStack, name: string): string[] {
  const portless = record.services.filter((other) => other.kind === 'command' && !(other.name in record.ports.numbers))
  return [...new Set([name, ...portless.map((other) => other.name)])].filter(
    (one) => live.services[one]?.state === 'ready',
  )
}

function buildOutputOf(stack: RunningStack, name: string): Line[] {
  return buildersOf(stack, name)
    .flatMap((builder) => outputOf(stack.dir, builder, stack.live.services[builder], BUILD_LINES))
    .toSorted((a, b) => a.number - b.number)
}

/** Whether it has lately begun a new process or a restart in place, or something in it is at work, as a compiler is. */
async function isReloading(app: CrashSubject, { check }: ServiceStatus): Promise<boolean> {
  const own = (): Promise<Member[]> => ownProcesses(app)
  const oldest = check ? Math.min(check.timeout, (Date.now() - check.readyAt) / 1000) : 0
  // Vite says that it is restarting, and then closes its port in the same process.
  const lines = app.lines()
  const isInPlace = check?.listener && system.mayBeRunning(check.listener) && sinceLastTry(lines).length === 0
  if (isInPlace && Date.now() - (lines.at(-1)?.number ?? 0) < oldest * 1000) return true
  const ages = (await own()).map((entry) => system.ageOf(entry))
  return ages.some((age) => age > MIN_AGE && age < oldest) || isBusy(own, LOOK)
}

/** Its last trace since its watcher's last try, without library frames. With none, the gist of that output. */
function errorIn(lines: Line[]): string[] {
  const latest = sinceLastTry(lines)
  const errors = findErrors(latest.map(({ number, text }) => ({ time: new Date(number).toISOString(), text })))
  const traced = errors.findLast((error) => error.lines.some(isTraceLine))
  return traced ? condense(traced.lines) : gistOf(latest)
}

function gistOf(lines: Line[]): string[] {
  return lines.length > 0 ? quoteFailure(lines.map(({ text }) => text).join('\n'), { bytes: ERROR_BYTES }) : []
}

/** What the service's present run has printed last. */
function outputOf(
  dir: string,
  name: string,
  { startedAt = 0 }: Partial<ServiceStatus> = {},
  count: number = CRASH_LINES,
): Line[] {
  return new LogReader(dir, [name])
    .read(count)
    .filter(({ kind }) => kind === 'output')
    .map(({ time, text }) => ({ number: Date.parse(time), text: plainText(text).trimEnd() }))
    .filter(({ number, text }) => text && number >= startedAt)
}

/** From a sandbox with pids of its own, none can be seen. */
export async function processesOf({ dir, owner }: RunningStack): Promise<Found> {
  if (!isLocal(owner)) return { members: [], all: [], daemons: [], complete: false }
  return findMembers({ owner, groups: recordedGroups(dir, owner.nonce) })
}
