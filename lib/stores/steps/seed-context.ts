import type { Shell } from 'zx/core'

/** What a script step's default export receives. */
export interface SeedContext {
  /** zx, in the root of the worktree and with `env`. */
  $: Shell
  env: Record<string, string>
  databaseUrl: string
  /** The seed's name. */
  seed: string
}
