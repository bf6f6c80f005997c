import { join } from 'node:path'
import type { ErrorFacts } from '../errors/error.ts'
import { unless } from '../errors/expected.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import type { Ports } from '../ports/blocks.ts'
import type { ServiceStatus } from '../services/service.ts'
import { currentRoot } from '../worktree/whereabouts.ts'
import { worktreeDirs } from '../ownership/folders.ts'
import type { Plan } from './plan.ts'

/**
 * The content of `stack.json`, which only the supervisor writes. It outlives the processes, so that the stack
 * remembers its ports, host, mode and secret; it describes a running stack only while the owner with its nonce lives.
 */
export interface StackRecord {
  nonce: string
  startedAt: number
  plan: Plan
  ports: Ports
  host: string
  token?: string
  /** The services that have been asked for. */
  services: Record<string, ServiceStatus>
  /** Whether a start has gone all the way, the database's preparation included. */
  established: boolean
  /** Its services are being ended. */
  stopping?: boolean
  /** The latest request, and what the user should hear about it. */
  reply: Reply
}

export interface Reply {
  request: string
  notices: string[]
  outcome?: 'done' | ErrorFacts
}

export function readStack(dir: string): StackRecord | undefined {
  return readRecord<StackRecord>(join(dir, 'stack.json'), ['nonce', 'plan', 'ports', 'host', 'services', 'reply'])
}

/** For going over many stacks, where one bad record must not stop the rest. */
export function readStackIfSound(dir: string): StackRecord | undefined {
  return unless(UNREADABLE, () => readStack(dir))
}

/** What a stopped stack remembers. A damaged record costs it that, and none of its data. */
export function rememberedStack(dir: string): StackRecord | undefined {
  return unless(['record-damaged'], () => readStack(dir))
}

export function writeStack(record: StackRecord): void {
  writeRecord(join(record.plan.dir, 'stack.json'), record)
}

/** The records of the other worktrees that still exist, running or not. */
export function neighboursOf(dir: string): StackRecord[] {
  return worktreeDirs()
    .filter((other) => other !== dir)
    .flatMap((other) => readStackIfSound(other) ?? [])
    .filter(({ plan }) => currentRoot(plan.project.worktree) !== undefined)
}
