import { basename, dirname } from 'node:path'
import { MARK_DESCRIPTOR, MARK_FOLDER, MARK_VARIABLE } from './marks.ts'
import { system } from '../process/system/system.ts'

/** Each process's tag. The variable wins, being the one that a supervisor can shed. */
export function tagsOf(pids: number[]): Map<number, string> {
  const tags = system.variables(pids, MARK_VARIABLE)
  const unmarked = pids.filter((pid) => !tags.has(pid))
  for (const [pid, path] of system.descriptors(unmarked, MARK_DESCRIPTOR)) {
    if (basename(dirname(path)) === MARK_FOLDER) tags.set(pid, basename(path))
  }
  return tags
}
