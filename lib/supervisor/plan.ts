import { portKeys } from '../config/names.ts'
import type { Project, Seed } from '../config/project.ts'
import type { PortNeeds, Range } from '../ports/blocks.ts'
import type { ComposePlan } from '../services/compose/starter.ts'
import type { AnyService, InternalService } from '../services/service.ts'

/** The name of a private cluster, as a service and as a port. No configured service's name starts with `_`. */
export const DATABASE_SERVICE = '_postgres'

/** All that a supervisor is told about the stack it runs. */
export interface Plan {
  /** Of the harness that made it. A supervisor takes plans only from its own version. */
  version: string
  kind: 'worktree' | 'temporary'
  dir: string
  project: Project
  seed?: Seed
  secret: string
  ports: PortNeeds
  /** The browser hosts to choose from, best first. */
  hosts: string[]
  /** `DATABASE_URL` and its kin, once the database is there. Null unsets an inherited one. */
  databaseVariables: Record<string, string | null>
  /** These start before, and stop after, the project's services. */
  internal: InternalService[]
  compose?: ComposePlan
}

export function servicesOf({ internal, project }: Plan): AnyService[] {
  return [...internal, ...project.services]
}

/** Pinned ports are for the worktree's own stack: a temporary one would collide with it. */
export function portNeedsOf({ services, database }: Project, range: Range, kind: Plan['kind']): PortNeeds {
  const pins = kind === 'worktree' ? services.filter(({ port }) => typeof port === 'number') : []
  const pinned = Object.fromEntries(pins.map(({ name, port }) => [name, Number(port)]))
  const keys = services.flatMap(portKeys).filter((key) => !Object.hasOwn(pinned, key))
  const privateCluster = database?.engine === 'postgres' && !database.url
  return { range, pinned, keys: privateCluster ? [...keys, DATABASE_SERVICE] : keys }
}
