import { join } from 'node:path'
import { withNeeds } from '../../config/names.ts'
import type { ComposeService, Project } from '../../config/project.ts'
import { privateDir } from '../../home/paths.ts'
import type { Variables } from '../../process/shell.ts'
import { resolveBuiltTags } from '../../services/compose/built-tags.ts'
import { withBuiltImages } from '../../services/compose/images.ts'
import { isolate, mapValues } from '../../services/compose/isolate.ts'
import { composeServices, readModel, withDependencies, writeModel, type Model } from '../../services/compose/model.ts'
import { refuseShared } from '../../services/compose/refuse.ts'
import { moveStateToVolumes, nameImageVolumes } from '../../services/compose/state-mounts.ts'
import { digest } from '../../worktree/identity.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { withStandInDatabase } from '../provisional.ts'
import { withRun } from '../../ownership/run.ts'
import { serviceEnvironment, stackEnvironment } from '../../env/variables.ts'
import type { Stage } from '../bring-up.ts'
import { withCompanions } from './companions.ts'
import { tenancyOf } from './names.ts'

const IN_EVERY_CONTAINER = ['HARNESS_STACK', 'HARNESS_WORKTREE', 'HARNESS_HOST', 'HARNESS_SEED']

/**
 * Generates the stack's own Compose model from the user's files, and builds its images.
 * Returns the services to start beside `start`: containers that those depend on, which the config doesn't list.
 */
export async function prepareCompose(
  { plan, link, record, progress }: Stage,
  configured: Project,
  start: string[],
): Promise<string[]> {
  const facts = { ...record, plan, token: undefined }
  const inherited = inheritedVariables()
  // Compose reads all of its files, `${DATABASE_URL:?}` too, even to start only the database's server.
  const env = { ...(configured.database && { DATABASE_URL: 'pending' }), ...stackEnvironment(facts, inherited) }
  const services = composeServices(configured)
  progress.waiting('Compose to read its files')
  const given = await isolableModel(configured, env, plan.dir)
  const { project, labels, volumeLabels, holder } = tenancyOf(plan, link.owner)
  const built = await withBuiltImages(given, { holder, env, progress, withScope: (work) => withRun(configured, work) })
  await nameImageVolumes(built, env)
  plan.project = { ...configured, services: withCompanions(configured, built) }
  const environmentOf = (service: ComposeService): Variables =>
    pick(serviceEnvironment(withStandInDatabase(facts), inherited, service), Object.keys(service.env))
  const model = isolate(built, {
    project,
    labels,
    volumeLabels,
    services,
    nonce: link.owner.nonce,
    ports: record.ports.numbers,
    variables: pick(env, IN_EVERY_CONTAINER),
    environments: Object.fromEntries(services.map((service) => [service.compose, environmentOf(service)])),
  })
  const file = join(privateDir(plan.dir, 'compose'), 'compose.json')
  writeModel(file, model)

  const all = composeServices(plan.project)
  const nameOf = (container: string): string[] =>
    all.filter(({ compose }) => compose === container).map(({ name }) => name)
  const containers = mapValues(model.services, (container) => ({
    digest: digest(JSON.stringify(container), 16),
    dependsOn: Object.keys(container.depends_on ?? {}).flatMap(nameOf),
  }))
  plan.compose = { project, file, containers }
  return withDependencies(model, containersFor(plan.project, start)).flatMap(nameOf)
}

/** The user's model, less what would be shared with other stacks. What can't be helped is refused. */
export async function isolableModel(project: Project, env: Variables, dir: string): Promise<Model> {
  const { ours, whole } = await readModel(project, env)
  const { root } = project.worktree
  refuseShared(ours, [root, dir])
  resolveBuiltTags(ours, whole)
  await moveStateToVolumes(ours, root, containersFor(project, project.database?.needs ?? []))
  return ours
}

/** The Compose names among these services and all that they need. */
function containersFor(project: Project, names: string[]): string[] {
  const wanted = withNeeds(project.services, names)
  return composeServices(project).flatMap(({ name, compose }) => (wanted.includes(name) ? compose : []))
}

function pick(variables: Variables, names: string[]): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => names.includes(name)))
}
