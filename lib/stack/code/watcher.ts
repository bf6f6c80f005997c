import { existsSync } from 'node:fs'
import { basename, join } from 'node:path'
import { programArguments } from '../../installation.ts'
import type { InternalService } from '../../services/service.ts'
import type { Plan } from '../../supervisor/plan.ts'

/** The watcher's one argument. */
export interface Watched {
  dir: string
  root: string
  /** By service. */
  inputs: Record<string, string[]>
}

/** The service that watches the inputs of those with `watch`, if there are any. */
export function watcherFor({ dir, project, inherited }: Plan): InternalService[] {
  const { root } = project.worktree
  const entries = project.services.flatMap(({ name, watch, inputs = [] }) => (watch ? [[name, inputs]] : []))
  if (entries.length === 0) return []
  const watched: Watched = { dir, root, inputs: Object.fromEntries(entries) }
  const args = [...programArguments('watcher'), JSON.stringify(watched)]
  const limit = "The system's limit on file watches is used up. Narrow the inputs, or remove watch"
  return [
    {
      kind: 'internal',
      name: '_watcher',
      launch: { file: process.execPath, args, cwd: root, env: inherited },
      hints: ['ENOSPC', 'EMFILE'].map((code) => [code, limit]),
      ready: { kind: 'log', pattern: '^Watching$' },
      needs: [],
      restart: 'on-failure',
    },
  ]
}

/** What an event in a watched folder means for the inputs, which are `paths`. A new file may be one of them. */
export function meaningOf(
  event: string,
  name: string | null,
  folder: string,
  paths: Set<string>,
): 'change' | 'new file' | 'nothing' {
  // An event about the folder itself has the folder's name. `rename` is also how a new file shows.
  const path = name && name !== basename(folder) ? join(folder, name) : undefined
  if (!path || paths.has(path)) return 'change'
  return event === 'rename' && existsSync(path) ? 'new file' : 'nothing'
}
