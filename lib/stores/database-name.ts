import { DATABASE } from '../config/project.ts'
import { slug } from '../worktree/identity.ts'
import type { CopyRequest } from './store.ts'

/** What a private server calls a database. Postgres would cut a longer name. */
export function databaseName({ database: { id, name }, project }: CopyRequest): string {
  const own = id === DATABASE ? '' : `_${id.slice(0, 40)}`
  const base = slug(project.name).replaceAll('-', '_')
  return name ?? (base.slice(0, 63 - own.length) || 'app') + own
}
