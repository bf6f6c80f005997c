import { rmSync } from 'node:fs'
import { basename, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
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
  /** What was left of the group when its leader ended. From then on, the group's number proves nothing. */
  orphans?: ProcessId[]
}

export function markPath(dir: string, nonce: string, name: string): string {
  return join(dir, MARK_FOLDER, `${nonce}.${name}`)
}

export function recordGroup(dir: string, nonce: string, group: Group): void {
  // With its folder deleted or its disk full, the marks are still enough for a cleanup.
  unless([...MISSING, 'ENOSPC', 'EDQUOT'], () => writeRecord(`${markPath(dir, nonce, group.name)}.json`, group))
}

export function recordedGroups(dir: string, nonce: string): Group[] {
  return filesOf(dir, nonce)
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) => unless(UNREADABLE, () => readRecord<Group>(file, ['name', 'leader', 'stop', 'needs'])) ?? [])
}

export function forgetGroups(dir: string, nonce: string): void {
  for (const file of filesOf(dir, nonce)) rmSync(file, { force: true })
}

function filesOf(dir: string, nonce: string): string[] {
  return entriesOf(join(dir, MARK_FOLDER)).filter((file) => basename(file).startsWith(`${nonce}.`))
}
