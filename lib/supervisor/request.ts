import { join } from 'node:path'
import type { Owner } from '../ownership/owner.ts'
import type { Variables } from '../process/shell.ts'
import type { Plan } from './plan.ts'

// A client talks to a supervisor by writing a request and sending WAKE, and reads the reply in stack.json.
// Files and a signal need no socket path, no authentication, and no shared network namespace.

export const WAKE = 'SIGUSR2'

export interface Request {
  id: string
  plan: Plan
  inherited: Variables
  /** Services to stop first, so that they get new processes. */
  restart: string[]
  /** Services to have ready, with all that they need. One that runs already is replaced only if it has changed. */
  start: string[]
  /** On a start's first request: the services whose ports must be free, or the stack moves. */
  upcoming?: string[]
  /** More requests follow before the stack is whole. */
  partial: boolean
}

export function requestPath(dir: string): string {
  return join(dir, 'request.json')
}

/** The first line on a supervisor's lifeline. The only other is KEEP, after which the lifeline's end means nothing. */
export interface Commission {
  dir: string
  owner: Owner
}

export const KEEP = 'keep'
