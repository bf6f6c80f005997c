/** Holds the inode of the run's pipe. */
export const OUTPUT_PIPE = 'HARNESS_OUTPUT_PIPE'
/** Holds an `Exclusions` as JSON, if another worktree lies inside the run's folder. */
export const EXCLUSIONS = 'HARNESS_EXCLUSIONS'

/** What keeps a runner out of nested worktrees, however it is started. */
export interface Exclusions {
  cwd: string
  folders: string[]
  options: Record<'vitest' | 'jest', string[]>
}
