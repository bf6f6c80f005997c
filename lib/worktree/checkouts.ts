import { expecting, unless } from '../errors/expected.ts'
import { listWorktrees } from './git.ts'
import { findWorktree, type Worktree } from './worktree.ts'

export interface Checkout {
  worktree: Worktree
  /** The branch's name, or `detached at 1a2b3c4`. */
  branch: string
}

/** A repository's worktrees whose folders are there. A repository that git can't read has none. */
export async function checkoutsOf(commonDir: string): Promise<Checkout[]> {
  const listed = (await listWorktrees(commonDir).catch(expecting(['git']))) ?? []
  return listed.flatMap(({ path, commit, branch = `detached at ${commit?.slice(0, 7)}` }) => {
    const worktree = unless(['usage', 'worktree-broken', 'EACCES'], () => findWorktree(path))
    // For an emptied folder inside another worktree, findWorktree answers with the outer one.
    return commit && worktree?.root === path ? { worktree, branch } : []
  })
}
