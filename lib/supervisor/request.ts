import { join } from 'node:path'
import type { ErrorFacts } from '../errors/error.ts'
import { startDir } from '../ownership/folders.ts'
import type { Holder } from '../ownership/holder.ts'
import type { Owner } from '../ownership/owner.ts'
import type { Differences } from '../stores/kept/differences.ts'
import type { Draft, Plan } from './plan.ts'

// A client talks to a supervisor by writing a request and sending WAKE, and reads the reply in the live record.
// Files and a signal need no socket path, no authentication, and no shared network namespace.

export const WAKE = 'SIGUSR2'

export type Request = Claim | Start | Stop | Pause | Resume | DataFailed

/** Takes the ports that a plan will be made for. Running services are stopped only if they have to move. */
export interface Claim {
  kind: 'claim'
  draft: Draft
  /** The services that are about to start, whose ports must be free. */
  services: string[]
}

export interface Start {
  kind: 'start'
  /** Replaces the one that the supervisor has. Without it, data that has failed is left as it is. */
  plan?: Plan
  /** Claims the ports first, which saves a request when nothing in the plan depends on their numbers. */
  claim?: boolean
  /**
   * The services to have ready, with all that they need. One that runs already is replaced only if it has changed.
   * Default: all that have been asked for before.
   */
  services?: string[]
  /** Services to stop first, so that they get new processes. */
  restart?: string[]
  /** New versions of some services' code, for the plan that the supervisor has. */
  code?: Plan['code']
  /** Leaves a service to a client's terminal, for as long as that client lives. */
  foreground?: { service: string; holder: Holder }
}

/** Ends services, by default all. The stack keeps its ports and its plan. */
export interface Stop {
  kind: 'stop'
  services?: string[]
  /** Takes them as never asked for, so that the stack is whole without them. */
  forget?: boolean
  /** Until the next request, even a kept stack ends if this process does. */
  endsWith?: Holder
}

/** Ends all that runs, until the next request or until `holder` has died, and then starts it again. */
interface Pause {
  kind: 'pause'
  holder: Holder
}

interface Resume {
  kind: 'resume'
}

/** Says that the client could not find or make the stack's data, and so has no plan to send. */
interface DataFailed {
  kind: 'data-failed'
}

export interface Reply {
  /** The request's id. */
  request: string
  notices: string[]
  outcome?: 'done' | ErrorFacts
}

/** What a job of harness's own leaves for the supervisor as it ends. */
export interface JobReport {
  notices: string[]
  error?: ErrorFacts
  differences?: Differences
}

export function requestPath(dir: string, nonce: string): string {
  return join(startDir(dir, nonce), 'request.json')
}

/** The first line on a supervisor's stdin. The only other is KEEP, after which the end of stdin means nothing. */
export interface SupervisorOptions {
  dir: string
  owner: Owner
}

export const KEEP = 'keep'
