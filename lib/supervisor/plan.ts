import type { EnvTemplate, Project, Seed } from '../config/project.ts'
import { servesDatabase } from '../env/variables.ts'
import type { PortNeeds } from '../ports/blocks.ts'
import type { Variables } from '../process/shell.ts'
import type { ComposePlan } from '../services/compose/starter.ts'
import type { AnyService, InternalService } from '../services/service.ts'
import type { Address } from '../stores/store.ts'

/** The part of a plan that the config alone gives. It is enough to claim the stack's ports with. */
export interface Draft {
  readonly kind: 'worktree' | 'temporary'
  readonly dir: string
  readonly project: Project
  readonly seed?: Seed
  readonly secret: string
  readonly portNeeds: PortNeeds
  /** The browser hosts to choose from, best first. */
  readonly hosts: readonly string[]
}

/** All that a supervisor needs to start, stop and start again any part of a stack. It is replaced, never changed. */
export interface Plan extends Draft {
  /** The variables of the shell that made the plan. */
  readonly inherited: Variables
  /** `DATABASE_URL` and its kin. Null unsets an inherited one. */
  readonly storeVariables: EnvTemplate
  /** By database. */
  readonly storeAddresses?: Record<string, Address>
  /** The stores' servers, the job that seeds or migrates them, and the watcher. Their names start with `_`, as no other's can. */
  readonly internal: readonly InternalService[]
  readonly compose?: ComposePlan
  /** By service. One that has no entry is never restarted for its code. */
  readonly code?: Record<string, Code>
}

/** The name of the job that seeds or migrates a stack's data. */
export const DATA_JOB = '_database'

/** The code that a service is to run. It is started anew when the version changes. */
export interface Code {
  inputs?: string[]
  version: string
}

/** What a service waits for: its own `needs`, and the store unless it is the one that serves the store. */
export function needsOf({ project, internal }: Plan, service: AnyService): string[] {
  if (service.kind === 'internal' || internal.length === 0 || servesDatabase(project, service.name))
    return service.needs
  return [...service.needs, ...internal.map(({ name }) => name)]
}
