import { basename } from 'node:path'
import { seedServicesOf, urlVariableOf } from '../../config/names.ts'
import { DATABASE, type Project } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { browserHostOf, environmentOf, stackVariables, type VariableInputs } from '../../env/variables.ts'
import { watchStep } from '../../isolation/watch.ts'
import { lifetimeOf, runtimeDirs } from '../../ownership/folders.ts'
import { thisProcess } from '../../ownership/holder.ts'
import { storesFor, variableNamesOf } from '../../stores/choose.ts'
import { foldersIn } from '../../stores/steps/program.ts'
import { migrationsOf, recipeOf, type Recipe } from '../../stores/steps/recipe.ts'
import type { Address, CopyRequest, NamedStore, OwnValues } from '../../stores/store.ts'
import { digest, slug } from '../../worktree/identity.ts'
import { recordedSuite } from './suite.ts'

type Options = Pick<CopyRequest, 'host' | 'progress'> &
  Partial<Pick<CopyRequest, 'name' | 'runtimeDir' | 'dataDir' | 'owner' | 'resettable' | 'renew'>> & {
    /** With `needs`: each database's copy on a server that is running already, by id. */
    sources?: Record<string, Address>
  }

/** A request for each store of the stack that these inputs describe. `options` may send the copies elsewhere. */
export function copyRequestsFor(inputs: VariableInputs, { sources, ...options }: Options): Promise<CopyRequest[]> {
  const { dir, project, seed } = inputs
  const { runtimeDir, dataDir } = runtimeDirs(dir, project.mode)
  const lifetime = lifetimeOf(project.mode, options.runtimeDir ?? runtimeDir)
  const recipeInputs = { project, seed, inherited: inheritedVariables }
  let recipe: Promise<Recipe> | undefined
  const shared: Omit<CopyRequest, keyof NamedStore | 'store' | 'migrations'> = {
    project,
    seed,
    recipe: (again) => (again ? recipeOf(recipeInputs) : (recipe ??= recipeOf(recipeInputs))),
    name: nameOnServer(project, runtimeDir + (lifetime.data ?? '')),
    runtimeDir,
    dataDir,
    owner: { dir, lifetime },
    ownValues: ownValuesOf(inputs),
    isolated: (scope, step, work) => watchStep(scope, { ...step, project }, work),
    environment(storeVariables) {
      // A `url` is expanded before there is a database, and may use what `DATABASE_URL` was until then.
      const withheld = project.databases
        .filter((one) => !(urlVariableOf(one) in storeVariables))
        .flatMap(variableNamesOf)
      const inherited = { ...recordedSuite(project)?.hidden, ...inheritedVariables() }
      // The steps of a copy that goes elsewhere must not write to the stack's own folders.
      const given = { ...(options.runtimeDir && foldersIn(options.runtimeDir)), ...storeVariables }
      return environmentOf(stackVariables({ ...inputs, storeVariables: given, withheld }), inherited)
    },
    ...options,
  }
  if (seedServicesOf(project, seed).length > 0) {
    const copy = { ...shared, hasPorts: !options.owner }
    shared.withServices = async (place, work) =>
      (await import('./seed-services.ts')).withSeedServices(inputs, copy, place, work)
  }
  const requests = storesFor(project, seed).map(async (named) => {
    const { id } = named.database
    return {
      ...shared,
      ...named,
      store: await named.engine.load(),
      migrations: () => migrationsOf(recipeInputs, named),
      // No name holds another, since what a program derives from a name is dropped with it.
      name: id === DATABASE ? shared.name : `${shared.name.slice(0, -16)}${digest(`${shared.name} ${id}`, 16)}`,
      source: sources?.[id],
    }
  })
  return Promise.all(requests)
}

/** It ends in sixteen hex digits, as one that `options` gives must. */
function nameOnServer({ worktree }: Project, key: string): string {
  const label = slug(worktree.name).replaceAll('-', '_').slice(0, 24)
  return `harness_${label}_${digest(`${thisProcess().machine} ${key}`, 16)}`
}

function ownValuesOf(inputs: VariableInputs): OwnValues {
  const { dir, secret, project, numbers } = inputs
  const { id, root } = project.worktree
  const host = browserHostOf(inputs)
  const isOwnHost = host !== 'localhost' && host !== project.host
  const texts = {
    [secret]: 'secret',
    [id]: 'id',
    [basename(dir)]: 'id',
    [root]: 'path',
    ...(isOwnHost && { [host]: 'address' }),
  }
  return { texts, ports: Object.values(numbers) }
}
