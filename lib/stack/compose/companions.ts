import type { ComposeService, Project, Service } from '../../config/project.ts'
import { resolveService } from '../../config/services.ts'
import { rejectIn } from '../../config/validate.ts'
import { composeServices, type Model } from '../../services/compose/model.ts'

/** The project's services once the Compose files have had their say. It takes from `model` the waits that it moves. */
export function withCompanions(project: Project, model: Model): Service[] {
  const services = [...project.services, ...companions(project, model)]
  const jobs = composeServices(project).filter(({ ready }) => ready.kind === 'exit')
  return services.map((service) => {
    const dependencies = (service.kind === 'compose' && model.services[service.compose]?.depends_on) || {}
    // Compose would run a finished job again for each container that depends on it.
    const awaited = jobs.filter(({ compose }) => compose in dependencies)
    for (const { compose } of awaited) delete dependencies[compose]
    return { ...service, needs: [...new Set([...service.needs, ...awaited.map(({ name }) => name)])] }
  })
}

/** The long-running containers that only `depends_on` names. As services, their logs and deaths show like any other's. */
function companions(project: Project, model: Model): ComposeService[] {
  const dependencies = Object.values(model.services).flatMap((container) => Object.entries(container.depends_on ?? {}))
  const jobs = dependencies
    .filter(([, { condition }]) => condition === 'service_completed_successfully')
    .map(([name]) => name)
  const listed = [...jobs, ...composeServices(project).map(({ compose }) => compose)]
  return Object.keys(model.services)
    .filter((compose) => !listed.includes(compose))
    .map((compose) => {
      const name = project.services.some((service) => service.name === compose) ? `${compose}-container` : compose
      return resolveService(name, { compose }, rejectIn('Compose')) as ComposeService
    })
}
