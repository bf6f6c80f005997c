import { withNeeds } from '../config/names.ts'
import { DATABASE, type Project } from '../config/project.ts'
import type { Start } from '../supervisor/request.ts'
import type { RunningStack } from './view.ts'

/** What a command may call a stack's databases. They all start with any part of it. */
export function databaseNames(ids: string[]): string[] {
  return ids.length > 0 ? [DATABASE, ...ids] : []
}

/** The part of the stack that a command is about. */
export interface Part extends Pick<Start, 'foreground'> {
  /** None means all. */
  services?: string[]
  /** Gives those services new processes. With none named, it is all that have been asked for. */
  restart?: boolean
  /** Further services to give new processes. */
  renew?: string[]
}

export interface Selection extends Pick<Start, 'foreground'> {
  /** Services to have ready, with all that they need. */
  services: string[]
  /** Services to give new processes. */
  restart: string[]
}

/** What to ask the supervisor for. An unhealthy service in that part is repaired, and any other is left as it is. */
export function selectionOf(project: Project, part: Part, running?: RunningStack): Selection {
  const { services: named = [], restart, renew = [], foreground } = part
  const all = project.services.map(({ name }) => name)
  const stateOf = (name: string): string | undefined => running?.live.services[name]?.state
  const leftOut = running?.record.services.map(({ name }) => name).filter((name) => !stateOf(name)) ?? []
  const asked = named.length > 0 ? named : all.filter((name) => !restart || !leftOut.includes(name))
  const known = [...all, ...Object.keys(running?.live.services ?? {})]
  const wanted = asked.filter((name) => known.includes(name))
  // A change of ports stops every service, so those that run are asked for too.
  const others = all.filter((name) => stateOf(name) && stateOf(name) !== 'failed')
  // Compose's own containers are repaired with the whole stack.
  const inPart = named.length > 0 ? withNeeds(project.services, wanted) : known
  const unhealthy = inPart.filter((name) => stateOf(name) === 'unhealthy')
  const again = [...(restart ? wanted : []), ...renew, ...unhealthy, ...(foreground ? [foreground.service] : [])]
  return { services: [...new Set([...wanted, ...others])], restart: again, foreground }
}
