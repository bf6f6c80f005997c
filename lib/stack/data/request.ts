import { basename } from 'node:path'
import type { Project } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { browserHostOf, environmentOf, stackVariables, type VariableInputs } from '../../env/variables.ts'
import { watchStep } from '../../isolation/watch.ts'
import { runtimeDirs } from '../../ownership/folders.ts'
import { thisProcess } from '../../ownership/holder.ts'
import type { NamedStore } from '../../stores/choose.ts'
import { migrationsOf, recipeOf, type Recipe } from '../../stores/steps/recipe.ts'
import type { CopyRequest, OwnValues } from '../../stores/store.ts'
import { digest, slug } from '../../worktree/identity.ts'
import { recordedSuite } from './suite.ts'

type Options = Pick<CopyRequest, 'host' | 'progress'> & Partial<CopyRequest>

/** The request for the data of the stack that these inputs describe. `options` may send the copy elsewhere. */
export async function copyRequestFor(
  inputs: VariableInputs,
  named: NamedStore,
  options: Options,
): Promise<CopyRequest> {
  const { dir, project, seed } = inputs
  const { database, engine } = named
  const { runtimeDir, dataDir } = runtimeDirs(dir, project.mode)
  const recipeInputs = { project, database, engine, seed, inherited: inheritedVariables }
  let recipe: Promise<Recipe> | undefined
  return {
    project,
    database,
    seed,
    store: await engine.load(),
    recipe: (again) => (again ? recipeOf(recipeInputs) : (recipe ??= recipeOf(recipeInputs))),
    migrations: () => migrationsOf(recipeInputs),
    name: nameOnServer(project, runtimeDir),
    runtimeDir,
    dataDir,
    owner: { dir, lifetime: { mode: project.mode } },
    ownValues: ownValuesOf(inputs),
    isolated: (scope, step, work) => watchStep(scope, { ...step, project }, work),
    environment(storeVariables) {
      // `database.url` is expanded before there is a database, and may use what `DATABASE_URL` was until then.
      const withheld = 'DATABASE_URL' in storeVariables ? [] : engine.variables
      const inherited = { ...recordedSuite(project)?.hidden, ...inheritedVariables() }
      return environmentOf(stackVariables({ ...inputs, storeVariables, withheld }), inherited)
    },
    ...options,
  }
}

function nameOnServer({ worktree }: Project, runtimeDir: string): string {
  const label = slug(worktree.name).replaceAll('-', '_').slice(0, 24)
  return `harness_${label}_${digest(`${thisProcess().machine} ${runtimeDir}`, 16)}`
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
