import type { DatabaseOptions } from '../../stack/data/take-database.ts'

export interface HarnessOptions extends Omit<DatabaseOptions, 'cwd'> {
  /** `database`, the default, gives each worker its own. `fresh` or a list of services boots one stack for all. */
  stack?: 'database' | 'fresh' | string[]
  /** When a worker's database returns to its seed: before each `file`, the default, before each `test`, or never. */
  reset?: 'file' | 'test' | false
  /** A folder in the worktree whose config to use. Default: Vitest's root. */
  cwd?: string
}
