import { codeOf, factsOf } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { system } from '../process/system/system.ts'
import { watchWorktree } from '../worktree/whereabouts.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { cleanUp, type Cleanup } from './cleanup.ts'
import { sparedNotice } from './daemons.ts'
import { endMembers } from './end.ts'
import { newTemporaryDir } from './folders.ts'
import { startGuardian } from './guardian.ts'
import { thisProcess } from './holder.ts'
import { inheritedNonce } from './marks.ts'
import { createOwner, type Owner } from './owner.ts'
import { Scope } from './scope.ts'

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

/** `progress` hears of the shared daemons that the run leaves running. */
export function openRun({ leave = [], deadline, worktree }: RunOptions = {}, progress?: Progress): Run {
  const dir = newTemporaryDir()
  const { pid, started } = thisProcess()
  const { owner, letGo } = createOwner(dir, {
    pid,
    started,
    supervisor: { pid, started },
    kept: false,
    temporary: true,
    leave,
    root: worktree?.root,
    deadline,
    within: inheritedNonce(),
  })
  const guardian = startGuardian(dir, owner)
  const scope = new Scope(dir, owner, system.checkpoint())
  const unwatch = worktree && watchWorktree(worktree, () => void endMembers(scope.close()))
  return {
    scope,
    async close() {
      unwatch?.()
      const { pending, daemons } = await cleanUp(dir, owner, scope.close()).catch(leftForSweep)
      letGo()
      guardian.dismiss()
      const spared = new Map([...scope.spared, ...daemons.map((daemon) => [daemon.pid, daemon] as const)])
      for (const daemon of spared.values()) progress?.notice(sparedNotice(daemon))
      return pending
    },
  }
}

export async function withRun<T>(
  options: RunOptions,
  work: (scope: Scope) => Promise<T>,
  progress?: Progress,
): Promise<T> {
  const run = openRun(options, progress)
  try {
    return await work(run.scope)
  } finally {
    await run.close()
  }
}

/** The run's work is done, and its outcome stands even where what it left can't be ended from here. */
function leftForSweep(error: unknown): Cleanup {
  if (codeOf(error) !== 'out-of-reach') throw error
  return { pending: [factsOf(error).message], daemons: [] }
}
