import type { Seed } from '../../config/project.ts'
import type { Launch, Scope } from '../../ownership/scope.ts'
import type { Output } from '../output.ts'

/** What a way of waiting may look at. */
export interface Subject {
  name: string
  scope: Scope
  launch: Launch
  /** The pid of its first process. */
  leader: number
  port?: number
  /** Whether it is a container, on whose port the engine listens for it. */
  published: boolean
  scheme: string
  output: Output
  seed?: Seed
  /** Hears a ready event's token, before that line is logged. */
  onToken(token: string): void
  /** Aborted once the wait is over, however it ended. */
  signal: AbortSignal
}

export interface Probe {
  /** Completes "NAME did not …", and may tell of the latest attempt. */
  goal(): string
  passes(): boolean | Promise<boolean>
}
