import { rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { unless, UNWRITABLE } from '../errors/expected.ts'
import { entriesOf } from '../home/paths.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { MARK_FOLDER } from './marks.ts'
import type { ProcessId } from '../process/system/types.ts'

export interface Stop {
  signal: NodeJS.Signals
  /** Seconds before SIGKILL. */
  timeout: number
}

export const DEFAULT_STOP: Stop = { signal: 'SIGTERM', timeout: 3 }

/** A process group that an owner started, recorded so that any process can end it the same way. */
export interface Group {
  name: string
  leader: ProcessId
  stop: Stop
  /** The groups that must outlast this one. */
  needs: string[]
  /** Its supervisor is watching it and hasn't seen it empty, so its number can't have gone to another group. */
  live?: boolean
  /** Its processes when they were last listed, which may since have lost the parent that proved them. */
  descendants?: ProcessId[]
}

export function markPath(dir: string, nonce: string, name: string): string {
  return join(dir, MARK_FOLDER, `${nonce}.${name}`)
}

export function recordGroup(dir: string, nonce: string, group: Group): void {
  // With its folder deleted or its disk full, the marks are still enough for a cleanup.
  unless(UNWRITABLE, () => writeRecord(`${markPath(dir, nonce, group.name)}.json`, group))
}

/** Only a reader that knows the supervisor to have been `watching` a moment ago can trust a group to be live. */
export function recordedGroups(dir: string, nonce: string, watching: boolean = false): Group[] {
  return filesOf(dir, nonce)
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) => unless(UNREADABLE, () => readRecord<Group>(file, ['name', 'leader', 'stop', 'needs'])) ?? [])
    .map((group) => ({ ...group, live: watching && group.live }))
}

export function forgetGroups(dir: string, nonce: string): void {
  for (const file of filesOf(dir, nonce)) rmSync(file, { force: true })
}

function filesOf(dir: string, nonce: string): string[] {
  return entriesOf(join(dir, MARK_FOLDER)).filter((file) => basename(file).startsWith(`${nonce}.`))
}
