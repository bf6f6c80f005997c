import { temporaryDirs, worktreeDirs } from '../ownership/folders.ts'
import { isLocal } from '../ownership/holder.ts'
import type { Owner } from '../ownership/owner.ts'
import { tagsOf } from '../ownership/tags.ts'
import { system } from '../process/system/system.ts'
import { currentRoot } from '../worktree/whereabouts.ts'
import { checkedNow } from './health.ts'
import { stackIn } from './status.ts'
import { viewOf, type FoundStack, type RunningStack, type StackView } from './view.ts'

export interface StackSummary extends StackView {
  ageSeconds: number | null
  /** The supervisor's and its services', with shared pages split among their users where the system tells. */
  memoryBytes: number | null
}

/** Every stack of every worktree on this machine, with its records. */
export async function allStacks(
  check: (stack: RunningStack) => Promise<RunningStack> = checkedNow,
): Promise<{ summary: StackSummary; stack: FoundStack }[]> {
  const found = [...worktreeDirs(), ...temporaryDirs()].flatMap((dir) => stackIn(dir) ?? [])
  // A test's own stack is not disturbed with requests.
  const stacks: FoundStack[] = await Promise.all(
    found.map(async ({ owner, live, ...rest }) =>
      owner && live && rest.record.kind === 'worktree' ? check({ ...rest, owner, live }) : { ...rest, owner, live },
    ),
  )
  const memory = await memoryByNonce(stacks.flatMap(({ owner }) => (owner && isLocal(owner) ? owner : [])))
  return stacks
    .map((stack) => {
      const { record, owner, live } = stack
      const view = viewOf(stack)
      const summary = {
        ...view,
        path: currentRoot(record.worktree) ?? view.path,
        ageSeconds: live ? Math.round((Date.now() - live.startedAt) / 1000) : null,
        memoryBytes: memory.get(owner?.nonce ?? '') ?? null,
      }
      return { summary, stack }
    })
    .toSorted((a, b) => (sortKey(a.summary) < sortKey(b.summary) ? -1 : 1))
}

function sortKey({ project, worktree, kind }: StackView): string {
  return `${project}\0${worktree}\0${kind === 'worktree' ? 0 : 1}`
}

/** One pass over the machine's processes, however many stacks there are. */
async function memoryByNonce(owners: Owner[]): Promise<Map<string, number>> {
  const [earliest] = owners.map(({ supervisor }) => supervisor).toSorted((a, b) => a.started - b.started)
  const table = earliest && (await system.processes(earliest))
  if (!table) return new Map()
  const nonces = new Map([...(await tagsOf(table))].map(([pid, tag]) => [pid, tag.split('.')[0] ?? '']))
  for (const { nonce, supervisor } of owners) nonces.set(supervisor.pid, nonce)
  const totals = new Map(owners.map(({ nonce }) => [nonce, 0]))
  const pids = [...nonces].flatMap(([pid, nonce]) => (totals.has(nonce) ? pid : []))
  for (const [pid, bytes] of await system.memory(pids)) {
    const nonce = nonces.get(pid) ?? ''
    totals.set(nonce, (totals.get(nonce) ?? 0) + bytes)
  }
  return totals
}
