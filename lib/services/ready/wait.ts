import type { Readiness } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { countdown } from '../../process/countdown.ts'
import { until } from '../../process/until.ts'
import { commandProbe } from './command.ts'
import { eventProbe } from './event.ts'
import { httpProbe } from './http.ts'
import { logProbe } from './log.ts'
import type { Probe, Subject } from './probe.ts'
import { publishedProbe } from './published.ts'
import { startedProbe } from './started.ts'

export const DEFAULT_READY_TIMEOUT = 60

/** What is checked beside the probe. Either may throw to end the wait. */
export interface Checks {
  /** Runs before each attempt. */
  meanwhile(): Promise<void>
  /** Has the last word on an attempt that passed. */
  confirm(): Promise<boolean>
}

/** Resolves when the service is ready. */
export async function waitUntilReady(
  ready: Readiness,
  subject: Subject,
  timeout: number,
  checks: Checks,
): Promise<void> {
  const probe = probeFor(ready, subject)
  const { signal } = subject
  const attempt = async (): Promise<boolean> => {
    await checks.meanwhile()
    return (await probe.passes()) && checks.confirm()
  }
  // An attempt may itself hang, so the deadline races it.
  const late = new Promise<false>((resolve, reject) => {
    const cancel = countdown(timeout, () => resolve(false))
    signal.addEventListener('abort', () => {
      cancel()
      reject(signal.reason)
    })
  })
  if (await Promise.race([until(attempt, { signal }), late])) return
  throw new HarnessError({
    code: 'not-ready',
    message: `${subject.name} timed out: it did not ${probe.goal()} within ${timeout}s`,
    hint: `If it is only slow, raise its ready.timeout. To see the whole log, run harness logs ${subject.name}`,
  })
}

function probeFor(ready: Readiness, subject: Subject): Probe {
  switch (ready.kind) {
    case 'port':
      if (subject.published) return publishedProbe(subject)
      // Confirming that the listener is its own is all the proof that is needed.
      return { goal: () => `accept connections on port ${subject.port}`, passes: () => true }
    case 'http':
      return httpProbe(ready.path, subject)
    case 'log':
      return logProbe(ready.pattern, subject)
    case 'command':
      return commandProbe(ready.command, subject)
    case 'event':
      return eventProbe(ready.event, subject)
    case 'started':
      return startedProbe(subject)
    case 'exit':
      // A job's exit ends the wait from outside.
      return { goal: () => 'finish', passes: () => false }
  }
}
