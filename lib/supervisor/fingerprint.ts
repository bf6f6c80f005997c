import { withNeeds } from '../config/names.ts'
import { beforeStart, ownVariables, serviceEnvironment, type VariableInputs } from '../env/variables.ts'
import type { AnyService } from '../services/service.ts'
import type { Plan } from './plan.ts'

/** All that the plan says about a service. One that runs is replaced when this changes. */
export function fingerprintOf(service: AnyService, plan: Plan, inputs: VariableInputs): string {
  if (service.kind === 'internal') return JSON.stringify(service)
  const variables = ownVariables(serviceEnvironment(beforeStart(inputs), plan.inherited, service))
  // A container gets only the variables that its definition holds.
  const given = service.kind === 'compose' ? plan.compose?.containers[service.compose]?.digest : variables
  return JSON.stringify([service, plan.project.worktree.root, given, plan.code?.[service.name]?.version])
}

/** The jobs that a service needs, directly or not, and whose output it may run. One that reloads by itself has none. */
export function buildsOf({ name, needs }: AnyService, { project: { services }, code = {} }: Plan): string[] {
  const needed = name in code ? withNeeds(services, needs) : []
  return services.flatMap((other) => (other.ready.kind === 'exit' && needed.includes(other.name) ? other.name : []))
}
