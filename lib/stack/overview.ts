import { tagsOf } from '../ownership/tags.ts'
import type { Owner } from '../ownership/owner.ts'
import { system } from '../process/system/system.ts'
import { currentRoot } from '../worktree/whereabouts.ts'
import { temporaryDirs, worktreeDirs } from '../ownership/folders.ts'
import { liveOwner } from '../ownership/owners.ts'
import { readStackIfSound, type StackRecord } from '../supervisor/record.ts'
import { viewOf, type StackView } from './view.ts'

export interface StackSummary extends StackView {
  ageSeconds: number | null
  /** The supervisor's and its services', with shared pages split among their users where the system tells. */
  memoryBytes: number | null
}

/** Every stack of every worktree on this machine, with its record. */
export function allStacks(): { summary: StackSummary; record: StackRecord }[] {
  const stacks = [...worktreeDirs(), ...temporaryDirs()].flatMap((dir) => {
    const record = readStackIfSound(dir)
    return record ? [{ record, owner: liveOwner(dir) }] : []
  })
  const pids = pidsByNonce(stacks.flatMap(({ owner }) => owner ?? []))
  return stacks
    .map(({ record, owner }) => {
      const view = viewOf(record, owner)
      const summary = {
        ...view,
        path: currentRoot(record.plan.project.worktree) ?? view.path,
        ageSeconds: view.startedAt ? Math.round((Date.now() - record.startedAt) / 1000) : null,
        memoryBytes: owner ? system.memory(pids.get(owner.nonce) ?? []) : null,
      }
      return { summary, record }
    })
    .toSorted((a, b) => (sortKey(a.summary) < sortKey(b.summary) ? -1 : 1))
}

function sortKey({ project, worktree, kind }: StackView): string {
  return `${project}\0${worktree}\0${kind === 'worktree' ? 0 : 1}`
}

/** One pass over the machine's processes, however many stacks there are. */
function pidsByNonce(owners: Owner[]): Map<string, number[]> {
  const pids = new Map(owners.map(({ nonce, supervisor }) => [nonce, [supervisor.pid]]))
  if (owners.length === 0) return pids
  const earliest = Math.min(...owners.map(({ supervisor }) => supervisor.started))
  const candidates = system.processes().filter(({ started }) => started >= earliest)
  for (const [pid, tag] of tagsOf(candidates.map((entry) => entry.pid))) pids.get(tag.split('.')[0] ?? '')?.push(pid)
  return pids
}
