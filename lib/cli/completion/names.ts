import type { Project } from '../../config/project.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { findWorktree } from '../../worktree/worktree.ts'

/** By the name of the option or argument that takes them. */
const NAMES: Record<string, (project: Project) => string[] | Promise<string[]>> = {
  service: ({ services }) => services.map(({ name }) => name),
  seed: ({ seeds }) => seeds.map(({ name }) => name),
  mode: ({ modes }) => modes,
  suite: ({ suites }) => Object.keys(suites),
  to: checkpointNames,
  checkpoint: checkpointNames,
}

/** The names of one kind in this worktree's config. The shells' scripts discard an error. */
export async function namesOf(kind: string, mode: string | undefined): Promise<string[]> {
  if (kind === 'C' || kind === 'from') return worktreeNames()
  const names = NAMES[kind]
  if (!names) return []
  const [{ loadProject }, { lastProject }] = await Promise.all([
    import('../../config/load.ts'),
    import('../../stack/forecast.ts'),
  ])
  return names(await (mode ? loadProject(findWorktree(), mode) : lastProject(findWorktree())))
}

async function checkpointNames({ worktree, mode }: Project): Promise<string[]> {
  const { checkpointsOf } = await import('../../stack/checkpoints/saved.ts')
  return checkpointsOf(worktreeDir(worktree), mode).map(({ name }) => name)
}

async function worktreeNames(): Promise<string[]> {
  const { git } = findWorktree()
  const checkouts = git ? await (await import('../../worktree/checkouts.ts')).checkoutsOf(git.commonDir) : []
  return checkouts.map(({ worktree }) => worktree.name)
}
