import { resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { namesUsedBy } from '../../config/expand.ts'
import { scriptsBehind } from '../../config/package-scripts.ts'
import type { Database, Project, Seed } from '../../config/project.ts'
import type { Variables } from '../../process/shell.ts'
import { digestFiles, digestOf, keyOf } from '../../worktree/digests.ts'
import { resolveSteps, runsCode, type Step, type StepFiles } from './step.ts'

/** A step, with digests of all that it is known to read. */
export interface DigestedStep extends Step {
  /** Of its own file and its inputs. */
  digest: string
  /** For a command or script: of the package scripts that it runs, and the files that it and its inputs import. */
  imports?: string
  /** For a command or script: its inputs, or without any, the files that look like migrations. */
  inputs?: string[]
  /** Whether it has no inputs, or runs code whose imports harness can't follow. */
  readsAnything?: boolean
  /** False for a command or script without inputs, whose result could change unseen. */
  known: boolean
}

/** How a seed is built. */
export interface Recipe {
  migrations: DigestedStep[]
  steps: DigestedStep[]
  /** Equal in worktrees that would build the same data. */
  key: string
  /** Whether a later command may use what was built. */
  reusable: boolean
}

export interface RecipeInputs {
  project: Project
  database: Database
  engine: { files: StepFiles; variables: readonly string[] }
  seed?: Seed
  /** The variables of the shell that asks. */
  inherited(): Variables
}

/** What tools leave beside the real inputs. It differs between worktrees, and appears when a step runs. */
const LITTER = ['**/__pycache__/**', '**/.DS_Store']

/** Where a tool without inputs is taken to have its files. */
const LIKELY_MIGRATIONS = '{,*/,*/*/,*/*/*/}{migrate,migration,migrations,Migrations,alembic,drizzle}/**'
const INSTALLED = ['**/{node_modules,vendor,venv}/**']

/** They stand for the installed tools and libraries, whose versions may differ between branches. */
const LOCKFILES = ['*.lock', '*-lock.{json,yaml}', 'bun.lockb', 'go.sum', 'requirements*.txt']

export async function recipeOf(inputs: RecipeInputs): Promise<Recipe> {
  const { database, seed } = inputs
  const migrations = await migrationsOf(inputs)
  const steps = seed ? await digestSteps(inputs, `seeds.${seed.name}`, seed.steps, seed.inputs) : []
  const all = [...migrations, ...steps]
  const reusable = seed?.cache !== false && all.every(({ known }) => known)
  const surroundings = all.some(runsCode) && [variablesSeenBySteps(inputs), lockfilesDigest(inputs.project)]
  const key = keyOf([database.engine, database.name, surroundings, seed?.name, migrations, steps])
  return { migrations, steps, key, reusable }
}

export async function migrationsOf(inputs: RecipeInputs): Promise<DigestedStep[]> {
  const { database, seed } = inputs
  return seed?.migrate === false ? [] : digestSteps(inputs, 'database.migrate', database.migrate, database.inputs)
}

/** What the config gives a command or script: `env`, the env files, and what `env` takes from the shell. */
function variablesSeenBySteps(inputs: RecipeInputs): unknown[] {
  const { env, fileVariables } = inputs.project
  const inherited = inputs.inherited()
  const used = Object.values(env).flatMap(namesUsedBy)
  const given = [...Object.entries(fileVariables), ...used.map((name) => [name, inherited[name]] as const)]
  // The store's own variables replace these, so a step never sees the values that they had.
  return [env, given.filter(([name]) => !inputs.engine.variables.includes(name))]
}

function lockfilesDigest({ worktree: { root } }: Project): string {
  return digestFiles(root, globSync(LOCKFILES, { cwd: root, expandDirectories: false }))
}

async function digestSteps(
  { project, engine }: RecipeInputs,
  key: string,
  texts: string[],
  globs: string[],
): Promise<DigestedStep[]> {
  const { root } = project.worktree
  const steps = resolveSteps(project, engine.files, key, texts)
  const programs = steps.filter(runsCode)
  const ownDigests = ({ kind, name }: Step): unknown[] => {
    const suffixes = kind === 'fixture' ? (engine.files.fixture?.suffixes ?? []) : []
    return kind === 'command' ? [] : ['', ...suffixes].map((end) => digestOf(resolve(root, name + end)))
  }
  const ofFile = (step: Step): DigestedStep => ({ ...step, digest: keyOf([ownDigests(step), false]), known: true })
  if (programs.length === 0) return steps.map(ofFile)

  const listed = globs.length > 0 ? globSync(globs, { cwd: root, dot: true, ignore: LITTER }) : []
  const { filesRead } = await import('./imports.ts')
  // Without inputs, a program runs every time anyway.
  const { digest: imported, areFollowed } =
    listed.length > 0 ? await filesRead(project.worktree, programs, listed, globs) : {}
  const isStep = (file: string): boolean => steps.some(({ name }) => name === file)
  const inputs = (
    listed.length > 0
      ? listed
      : key === 'database.migrate'
        ? globSync(LIKELY_MIGRATIONS, { cwd: root, ignore: [...LITTER, ...INSTALLED] })
        : []
  )
    .filter((file) => !isStep(file))
    .toSorted()
  const shared = { inputs, readsAnything: !areFollowed, known: imported !== undefined }
  return steps.map((step) => {
    if (!runsCode(step)) return ofFile(step)
    const imports = keyOf([imported, step.kind === 'command' && scriptsBehind(root, step.name)])
    return { ...step, ...shared, digest: keyOf([ownDigests(step), digestFiles(root, listed)]), imports }
  })
}
