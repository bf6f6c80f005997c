import type { Readiness, Service } from '../config/project.ts'
import type { Launch } from '../ownership/scope.ts'
import type { Loopback } from '../ports/probe.ts'
import type { ProcessId } from '../process/system/types.ts'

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
  /**
   * `done` is a one-off job that has succeeded, and `waiting` a service whose needs aren't ready yet. Only a client's
   * check finds one `unhealthy`: it runs, but no longer works.
   */
  state: 'waiting' | 'starting' | 'ready' | 'unhealthy' | 'done' | 'failed' | 'stopped'
  pid?: number
  /** Epoch milliseconds. */
  startedAt?: number
  /** Where it was last seen listening. */
  address?: Loopback
  check?: Check
  /** Whether it runs in a terminal, under `harness foreground`. */
  foreground?: boolean
  /** The version of the code that it took there. */
  version?: string
  /** Why it failed or is unhealthy, such as `exited with code 1`. */
  ending?: string
  /** Its last error, from a client's check. */
  error?: string[]
  restarts?: number
}

/** What a client needs to check a service that was ready. */
export interface Check {
  /** Epoch milliseconds. */
  readyAt: number
  /** Seconds that a reload may take. */
  timeout: number
  http?: string
  listener?: ProcessId
  /** Whether it answered a client's hang-up then. */
  responds?: boolean
}
