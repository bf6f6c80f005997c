import { worktreeDir } from '../ownership/folders.ts'
import { liveOwner } from '../ownership/owner.ts'
import { whyUnreachable } from '../ownership/sandbox.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { err, explanation, narrate, warn } from './print.ts'

/** For a command that prints the stack's addresses. Returns whether they can be reached from here. */
export async function warnIfUnreachable(worktree: Worktree): Promise<boolean> {
  const owner = liveOwner(worktreeDir(worktree))
  const facts = owner && (await whyUnreachable(owner, 'what uses them'))
  if (!facts) return true
  warn(facts.message)
  narrate(...explanation(err, facts))
  return false
}
