import { setTimeout } from 'node:timers/promises'
import type { Readiness } from '../../config/project.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { serviceFailure } from '../failure.ts'
import {
  CRASH_LINES,
  crashSignIn,
  hasCrashed,
  hasOnlyWatchers,
  runsOldCode,
  type CrashSubject,
} from '../health/crash.ts'
import type { AnyService } from '../service.ts'
import { ownListener, type Listening } from './listener.ts'
import type { Subject } from './probe.ts'
import { StrayWatch, type StrayOptions } from './stray.ts'
import { DEFAULT_READY_TIMEOUT, waitUntilReady } from './wait.ts'

/** Seconds between looks for a crash, and for which it must stand. */
const CRASH = { interval: 0.4, standing: 2 }

/** How a start ends when the app has failed and its watcher lives on. */
export const CRASHED = 'crashed before it was ready'

/** Resolves once a service that has just started is ready, with where it listens. Its death is the caller's to notice. */
export async function readinessOf(
  { ready, readyTimeout }: AnyService,
  subject: Subject,
  options: Omit<StrayOptions, 'patient'>,
): Promise<Listening | undefined> {
  const { name, port, published, output, scope } = subject
  const patient = readyTimeout !== undefined
  const stray = new StrayWatch(subject, { ...options, patient })
  const needsPort = isReadyByPort(ready)
  const app: CrashSubject = {
    name,
    lines: () => output.lastLines(CRASH_LINES),
    processes: () => scope.members(),
    trustsOnlyWatchers: patient || !needsPort,
  }
  let listening: Listening | undefined
  const confirm = async (): Promise<boolean> => {
    if (port === undefined) return ready.kind !== 'started' || crashSignIn(app.lines())?.from !== 'watcher'
    const address = published && (await acceptingAddress(port))
    listening = published ? (address ? { address } : undefined) : await ownListener(subject, port)
    // air starts the binary of an earlier build, if there is one.
    if (listening && (await runsOldCode(app))) throw serviceFailure(name, CRASHED)
    // A service that is ready by its log, say, may listen later or not at all.
    return listening !== undefined || !needsPort
  }
  const checks = { confirm, meanwhile: () => stray.meanwhile() }
  const waits = [waitUntilReady(ready, subject, readyTimeout ?? DEFAULT_READY_TIMEOUT, checks)]
  await Promise.race(ready.kind === 'exit' ? waits : [...waits, failOnCrash(app, subject.signal)])
  if (!listening) await stray.look()
  return listening
}

export function isReadyByPort({ kind }: Readiness): boolean {
  return kind === 'port' || kind === 'http'
}

async function failOnCrash(app: CrashSubject, signal: AbortSignal): Promise<never> {
  do await setTimeout(CRASH.interval * 1000, undefined, { signal })
  while (!(await hasCrashed(app, CRASH.standing)) && !(await hasOnlyWatchers(app, CRASH.standing)))
  throw serviceFailure(app.name, CRASHED)
}
