import { withNeeds } from '../config/names.ts'
import type { Service } from '../config/project.ts'
import { beforeStart, ownVariables, serviceEnvironment, type VariableInputs } from '../env/variables.ts'
import type { AnyService } from '../services/service.ts'
import type { Plan } from './plan.ts'

/** All that the plan says about a service. One that runs is replaced when this changes. */
export function fingerprintOf(service: AnyService, plan: Plan, inputs: VariableInputs): string {
  if (service.kind === 'internal') return JSON.stringify(service)
  const variables = ownVariables(serviceEnvironment(beforeStart(inputs), plan.inherited, service))
  // A container gets only the variables that its definition holds.
  const given = service.kind === 'compose' ? plan.compose?.containers[service.compose]?.digest : variables
  return JSON.stringify([service, plan.project.worktree.root, given, versionsOf(service, plan)])
}

/** Its code includes that of the jobs that it needs, since it may run what they build. */
function versionsOf({ name, needs }: Service, { project: { services }, code = {} }: Plan): unknown[] {
  const needed = name in code ? withNeeds(services, needs) : []
  const jobs = services.filter((other) => other.ready.kind === 'exit' && needed.includes(other.name))
  return [name, ...jobs.map((job) => job.name)].map((one) => code[one]?.version)
}
