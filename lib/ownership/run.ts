import { endMembers } from './end.ts'
import { startGuardian } from './guardian.ts'
import { inheritedNonce } from './marks.ts'
import { identify, newNonce, thisProcess, type Owner } from './owner.ts'
import { Scope } from './scope.ts'
import { watchWorktree } from '../worktree/whereabouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { cleanUp } from './cleanup.ts'
import { newTemporaryDir } from './folders.ts'
import { createOwner } from './owners.ts'

/** Processes, resources and a scratch folder that this process supervises itself, with a guardian. */
export interface Run {
  scope: Scope
  /** Ends it all. Returns the resources that must wait for a later sweep. */
  close(): Promise<string[]>
}

/** A `Project` is one. */
export interface RunOptions extends Partial<Pick<Owner, 'leave' | 'deadline'>> {
  /** The run's processes end if this folder goes. */
  worktree?: Worktree
}

export function openRun({ leave = [], deadline, worktree }: RunOptions = {}): Run {
  const dir = newTemporaryDir()
  const supervisor = identify(process.pid)
  const owner: Owner = {
    ...thisProcess(),
    nonce: newNonce(),
    supervisor,
    kept: false,
    temporary: true,
    leave,
    root: worktree?.root,
    deadline,
    within: inheritedNonce(),
  }
  createOwner(dir, owner)
  const guardian = startGuardian(dir, owner)
  const scope = new Scope(dir, owner)
  const unwatch = worktree && watchWorktree(worktree, () => void endMembers(scope.close()))
  return {
    scope,
    async close() {
      unwatch?.()
      const pending = await cleanUp(dir, owner, scope.close())
      guardian.dismiss()
      return pending
    },
  }
}

export async function withRun<T>(options: RunOptions, work: (scope: Scope) => Promise<T>): Promise<T> {
  const run = openRun(options)
  try {
    return await work(run.scope)
  } finally {
    await run.close()
  }
}
