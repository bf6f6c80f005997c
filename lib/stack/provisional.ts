import { DATABASE_VARIABLES } from '../stores/postgres/address.ts'
import { preferredPorts } from '../ports/blocks.ts'
import { inheritedVariables } from '../env/inherited.ts'
import type { Plan } from '../supervisor/plan.ts'
import { serviceEnvironment, stackEnvironment, type Facts } from '../env/variables.ts'

/** The facts with a stand-in for each database variable that isn't known yet. */
export function withStandInDatabase(facts: Facts): Facts {
  const { project, databaseVariables } = facts.plan
  if (!project.database || databaseVariables.DATABASE_URL) return facts
  const standIns = DATABASE_VARIABLES[project.database.engine].map((name) => [name, '1'])
  return { ...facts, plan: { ...facts.plan, databaseVariables: Object.fromEntries(standIns) } }
}

/** Facts for a plan that has not started: every variable has a value, and none is real. */
export function provisionalFacts(plan: Plan): Facts {
  const token = plan.project.services.some(({ ready }) => ready.kind === 'event') ? 'token' : undefined
  return withStandInDatabase({ plan, ports: preferredPorts(plan.ports), host: 'localhost', services: {}, token })
}

/** Finds any fault in `env` before a running service is touched. */
export function checkVariables(plan: Plan): void {
  const facts = provisionalFacts(plan)
  const inherited = inheritedVariables()
  stackEnvironment(facts, inherited)
  for (const service of plan.project.services) {
    if (Object.keys(service.env).length > 0) serviceEnvironment(facts, inherited, service)
  }
}
