import { resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { DATABASE_VARIABLES } from '../postgres/address.ts'
import { digestOf, keyOf } from '../digests.ts'
import type { Job } from '../job.ts'
import { isOpaque, resolveSteps, type Step } from './step.ts'

/** A step, with a digest of all that it is known to read. */
export interface Ingredient extends Step {
  digest: string
  /** False for a command or script without inputs, whose result could change unseen. */
  known: boolean
}

/** How a seed is built. */
export interface Recipe {
  migrations: Ingredient[]
  steps: Ingredient[]
  /** Equal in worktrees that would build the same data. */
  key: string
  /** Whether a later command may use what was built. */
  reusable: boolean
}

/** What tools leave beside the real inputs. It differs between worktrees, and appears when a step runs. */
const LITTER = ['**/__pycache__/**', '**/.DS_Store']

type Subject = Pick<Job, 'project' | 'database' | 'seed' | 'inherited'>

export function recipeOf(subject: Subject): Recipe {
  const { database, seed } = subject
  const migrations = migrationsOf(subject)
  const steps = seed ? ingredients(subject, `seeds.${seed.name}`, seed.steps, seed.inputs) : []
  const all = [...migrations, ...steps]
  const reusable = seed?.cache !== false && all.every(({ known }) => known)
  const variables = all.some(isOpaque) && variablesSeenBySteps(subject)
  const key = keyOf([database.engine, database.name, variables, seed?.name, migrations, steps])
  return { migrations, steps, key, reusable }
}

export function migrationsOf(subject: Subject): Ingredient[] {
  const { database, seed } = subject
  return seed?.migrate === false ? [] : ingredients(subject, 'database.migrate', database.migrate, database.inputs)
}

/** What the config gives a command or script: `env`, the env files, and what `env` takes from the shell. */
function variablesSeenBySteps(subject: Subject): unknown[] {
  const { env, fileVariables } = subject.project
  const inherited = subject.inherited()
  const used = Object.values(env).flatMap(namesUsedBy)
  const given = [...Object.entries(fileVariables), ...used.map((name) => [name, inherited[name]] as const)]
  // A step never sees the values that these had.
  const replaced = Object.values(DATABASE_VARIABLES).flat()
  return [env, given.filter(([name]) => !replaced.includes(name))]
}

/** The names in a template's `${NAME}` references. */
export function namesUsedBy(template: string | null | undefined): string[] {
  return template?.match(/(?<=\$\{)\w+/g) ?? []
}

function ingredients({ project }: Subject, key: string, texts: string[], globs: string[]): Ingredient[] {
  const { root } = project.worktree
  const inputs = globs.length > 0 ? globSync(globs, { cwd: root, dot: true, ignore: LITTER }).toSorted() : []
  const read = keyOf(inputs.map((name) => [name, digestOf(resolve(root, name))]))
  return resolveSteps(project, key, texts).map((step) => {
    const file = resolve(root, step.name)
    const own = step.kind === 'command' ? [] : step.kind === 'fixture' ? [file, `${file}-wal`] : [file]
    const digest = keyOf([own.map(digestOf), isOpaque(step) && read])
    return { ...step, digest, known: !isOpaque(step) || inputs.length > 0 }
  })
}
