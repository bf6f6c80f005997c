import type { Project } from '../../config/project.ts'
import type { Progress } from '../../errors/progress.ts'
import { runtimeDirs, worktreeDir } from '../../ownership/folders.ts'
import { hasDatabase } from '../../stores/kept/record.ts'
import { otherStacks } from '../../supervisor/record.ts'
import { currentRoot } from '../../worktree/whereabouts.ts'

/**
 * A checkout that was restored from a backup, or moved to another disk, is a new one. On its first `up`, this points
 * out the data of the one that it replaces.
 */
export function mentionLeftData({ worktree, name, mode }: Project, progress: Progress): void {
  for (const [dir, record] of otherStacks(worktreeDir(worktree))) {
    const earlier = record.worktree
    // In a repository that is still the same one, a worktree of the same name was removed on purpose.
    const isOtherRepository = !earlier.git || earlier.git.commonStamp !== worktree.git?.commonStamp
    const isLikeThis = earlier.root === worktree.root || (record.project === name && earlier.name === worktree.name)
    const { runtimeDir } = runtimeDirs(dir, mode)
    if (!isLikeThis || !isOtherRepository || currentRoot(earlier) || !hasDatabase(runtimeDir)) continue
    progress.notice(
      `This checkout is new to harness, so it starts from its seed. To take the data of the one that was at ${earlier.root}, run harness reset --from ${earlier.id}`,
    )
  }
}
