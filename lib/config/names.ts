import type { Database, Project, Seed, SeedStep, Service } from './project.ts'

/** `api` and `debug` make `API_DEBUG`. */
export function variablePrefix(...names: string[]): string {
  return names
    .join('_')
    .toUpperCase()
    .replace(/[^A-Z0-9]/g, '_')
}

/** How a stack's ports are listed: `api` for a service's own, and `api.debug` for one more. */
export function portKeys(service: Pick<Service, 'name' | 'port' | 'extraPorts'>): string[] {
  const extra = service.extraPorts.map((port) => `${service.name}.${port}`)
  return service.port === 'none' ? extra : [service.name, ...extra]
}

/** The named services and all that they need. */
export function withNeeds(services: Pick<Service, 'name' | 'needs'>[], names: string[]): string[] {
  const needs = new Map(services.map((service) => [service.name, service.needs]))
  const all = new Set(names)
  for (const name of all) for (const need of needs.get(name) ?? []) all.add(need)
  return [...all]
}

/** `DATABASE_URL`, or for a further database `NAME_URL`. */
export function urlVariableOf({ id }: Pick<Database, 'id'>): string {
  return `${variablePrefix(id)}_URL`
}

/** The services that are databases' servers. */
export function databaseServicesOf({ databases }: Pick<Project, 'databases'>): string[] {
  return databases.flatMap(({ needs }) => needs)
}

/** The services that are started for a seed's steps. Those that provide a database are running by then. */
export function seedServicesOf(project: Project, seed: Seed | undefined): Service[] {
  if (!seed?.needs || seed.steps.length === 0) return []
  const needed = withNeeds(project.services, seed.needs)
  const running = withNeeds(project.services, databaseServicesOf(project))
  return project.services.filter(({ name }) => needed.includes(name) && !running.includes(name))
}

export function textOfStep(step: SeedStep): string {
  return typeof step === 'string' ? step : step.run
}
