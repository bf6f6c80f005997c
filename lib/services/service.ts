import type { Readiness, Service } from '../config/project.ts'
import type { Launch } from '../ownership/scope.ts'
import type { Loopback } from '../ports/probe.ts'

/** A server or job that harness runs for the stack's own sake, such as a database. It has no variables of its own. */
export interface InternalService {
  kind: 'internal'
  name: string
  launch: Launch
  /** The next step after a failed start whose output has that sign. */
  hints?: [sign: string, hint: string][]
  ready: Readiness
  readyTimeout?: number
  needs: string[]
  restart: 'never' | 'on-failure'
  /** For a job: the file in which it leaves its report. */
  report?: string
}

export type AnyService = Service | InternalService

export interface ServiceStatus {
  /** `done` is a one-off job that has succeeded, and `waiting` a service whose needs aren't ready yet. */
  state: 'waiting' | 'starting' | 'ready' | 'done' | 'failed' | 'stopped'
  pid?: number
  /** Where it was last seen listening. */
  address?: Loopback
  /** Why it failed, such as `exited with code 1`. */
  ending?: string
  restarts?: number
}
