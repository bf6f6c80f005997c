import { join } from 'node:path'
import { databaseServicesOf, withNeeds } from '../../config/names.ts'
import type { ComposeService, Project } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf, serviceEnvironment, stackVariables, type VariableInputs } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { startDir } from '../../ownership/folders.ts'
import type { Owner } from '../../ownership/owner.ts'
import { withRun } from '../../ownership/run.ts'
import type { Variables } from '../../process/shell.ts'
import { resolveBuiltTags } from '../../services/compose/built-tags.ts'
import { withBuiltImages } from '../../services/compose/images.ts'
import { isolate, mapValues } from '../../services/compose/isolate.ts'
import {
  composeServices,
  readModel,
  withDependencies,
  writeModel,
  type Container,
  type Model,
} from '../../services/compose/model.ts'
import { refuseShared } from '../../services/compose/refuse.ts'
import { moveStateToVolumes, nameImageVolumes } from '../../services/compose/state-mounts.ts'
import type { Plan } from '../../supervisor/plan.ts'
import { digest } from '../../worktree/identity.ts'
import { withCompanions } from './companions.ts'
import { composeNamesOf } from './names.ts'

const IN_EVERY_CONTAINER = ['HARNESS_STACK', 'HARNESS_WORKTREE', 'HARNESS_HOST', 'HARNESS_SEED']

/** Compose's part of a plan. Its project has the containers that only Compose names among its services. */
export interface ComposePart extends Pick<Plan, 'project' | 'compose'> {
  /** The services to start beside those wanted, because Compose says that they depend on them. */
  companions: string[]
}

/** Generates the stack's own Compose model from the user's files, and builds its images. */
export async function planCompose(
  inputs: VariableInputs,
  owner: Owner,
  wanted: string[],
  progress: Progress,
): Promise<ComposePart> {
  const { dir, project: configured } = inputs
  const inherited = inheritedVariables()
  const env = environmentOf(stackVariables(inputs), inherited)
  const services = composeServices(configured)
  progress.waiting('Compose to read its files')
  const given = await isolableModel(configured, env, dir)
  const { project, labels, volumeLabels, holder } = composeNamesOf(inputs, owner)
  const built = await withBuiltImages(given, { holder, env, progress, withScope: (work) => withRun(configured, work) })
  await nameImageVolumes(built, env)
  const whole = { ...configured, services: withCompanions(configured, built) }
  const ownEnvironment = (service: ComposeService): Variables =>
    pick(serviceEnvironment(inputs, inherited, service), Object.keys(service.env))
  const model = isolate(built, {
    project,
    labels,
    volumeLabels,
    services,
    nonce: owner.nonce,
    ports: inputs.numbers,
    variables: pick(env, IN_EVERY_CONTAINER),
    environments: Object.fromEntries(services.map((service) => [service.compose, ownEnvironment(service)])),
  })
  // It holds the values of env files.
  const file = join(startDir(dir, owner.nonce), 'compose.json')
  writeModel(file, model)

  const all = composeServices(whole)
  const nameOf = (container: string): string[] =>
    all.filter(({ compose }) => compose === container).map(({ name }) => name)
  const holdsCode = ({ build, volumes = [] }: Container = {}): boolean =>
    Boolean(build) || volumes.some(({ source }) => `${source}/`.startsWith(`${configured.worktree.root}/`))
  const containers = mapValues(model.services, (container, name) => ({
    holdsCode: holdsCode(given.services[name]),
    digest: digest(JSON.stringify(container), 16),
    after: Object.keys(container.depends_on ?? {}),
    dependsOn: Object.keys(container.depends_on ?? {}).flatMap(nameOf),
  }))
  const companions = withDependencies(model, containersFor(whole, wanted)).flatMap(nameOf)
  return { project: whole, compose: { project, file, containers }, companions }
}

/** The user's model, less what would be shared with other stacks. What can't be helped is refused. */
export async function isolableModel(project: Project, env: Variables, dir: string): Promise<Model> {
  const { ours, whole } = await readModel(project, env)
  const { root } = project.worktree
  refuseShared(ours, [root, dir])
  resolveBuiltTags(ours, whole)
  await moveStateToVolumes(ours, root, containersFor(project, databaseServicesOf(project)))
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
