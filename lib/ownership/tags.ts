import { basename, dirname } from 'node:path'
import { presenceOf } from '../process/system/presence.ts'
import { system } from '../process/system/system.ts'
import type { ProcessEntry } from '../process/system/types.ts'
import { isTag, MARK_DESCRIPTOR, MARK_FOLDER, MARK_VARIABLE, tagOfLimit } from './marks.ts'

export interface TagQuery {
  /** A limit can be read as a tag only for a known owner and groups. */
  nonce?: string
  names?: string[]
  /** Leaves out the descriptors, which on macOS cost a run of lsof. */
  quick?: boolean
}

/** Each process's tag. The variable wins, being the one that a supervisor can shed. */
export async function tagsOf(entries: ProcessEntry[], query: TagQuery = {}): Promise<Map<number, string>> {
  const { nonce, names = [], quick } = query
  const tags = new Map([...system.variables(entries, MARK_VARIABLE)].filter(([, value]) => isTag(value)))
  const untagged = (): ProcessEntry[] => entries.filter(({ pid }) => !tags.has(pid))
  for (const [pid, limit] of nonce ? system.lockLimits(untagged().map((entry) => entry.pid)) : []) {
    const tag = tagOfLimit(limit, nonce ?? '', names)
    // Limits are public, so they also show what sudo has started, which isn't ours to end.
    if (tag && presenceOf(pid) === 'ours') tags.set(pid, tag)
  }
  for (const [pid, path] of quick ? [] : await system.descriptors(untagged(), MARK_DESCRIPTOR)) {
    if (basename(dirname(path)) === MARK_FOLDER) tags.set(pid, basename(path))
  }
  return tags
}
