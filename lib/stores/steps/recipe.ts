import { relative, resolve } from 'node:path'
import { globSync } from 'tinyglobby'
import { namesUsedBy } from '../../config/expand.ts'
import { seedServicesOf } from '../../config/names.ts'
import { scriptsBehind } from '../../config/package-scripts.ts'
import type { Project, Seed, SeedStep, Service } from '../../config/project.ts'
import { expecting, unless } from '../../errors/expected.ts'
import type { Variables } from '../../process/shell.ts'
import { digestFiles, digestOf, keyOf, stampOf } from '../../worktree/digests.ts'
import type { Worktree } from '../../worktree/worktree.ts'
import { databaseVariablesOf, storesFor } from '../choose.ts'
import type { NamedStore } from '../store.ts'
import { resolveSteps, runsCode, type Step } from './step.ts'

/** A step, with digests of all that it is known to read. */
export interface DigestedStep extends Step {
  /** The id of the one that it runs on. */
  database: string
  /** Of its own file and its inputs. */
  digest: string
  /** For a command or script: of the package scripts that it runs, and the files that it and its inputs import. */
  imports?: string
  /** For a command or script: the files that its `inputs` match. */
  inputs?: string[]
  /** Whether it has no inputs, or runs code whose imports harness can't follow. */
  readsAnything?: boolean
  /** False for a command or script without inputs, whose result could change unseen. */
  known: boolean
}

/** How a seed is built. */
export interface Recipe {
  /** Those of all the stores, in the config's order. */
  migrations: DigestedStep[]
  steps: DigestedStep[]
  /** Equal in worktrees that would build the same data. */
  key: string
  /** Whether a later command may use what was built. */
  reusable: boolean
}

export interface RecipeInputs {
  project: Project
  seed?: Seed
  /** The variables of the shell that asks. */
  inherited(): Variables
}

/** What tools leave beside the real inputs. It differs between worktrees, and appears when a step runs. */
const LITTER = ['**/__pycache__/**', '**/.DS_Store']

/** What no step is taken to read: installed packages, prose, logs, and tests, as opposed to their factories. */
const UNREAD = 'node_modules/** .venv/** __pycache__/** *.md *.log *[._]test.* *[._]spec.* test_*.py'.split(' ')

const NOT_READABLE = ['EISDIR', 'ENOTDIR', 'EACCES', 'ERR_FS_FILE_TOO_LARGE']

/** They stand for the installed tools and libraries, whose versions may differ between branches. */
const LOCKFILES = ['*.lock', '*-lock.{json,yaml}', 'bun.lockb', 'go.sum', 'requirements*.txt']

export async function recipeOf(inputs: RecipeInputs): Promise<Recipe> {
  const { project, seed } = inputs
  const stores = storesFor(project, seed)
  const ofEach = await Promise.all(stores.map((store) => migrationsOf(inputs, store)))
  const migrations = ofEach.flat()
  const steps = seed ? await digestSteps(project, stores, `seeds.${seed.name}`, seed.steps, seed.inputs) : []
  const all = [...migrations, ...steps]
  const services = seedServicesOf(project, seed)
  const reusable = seed?.cache !== false && all.every(({ known }) => known)
  const { root } = inputs.project.worktree
  const lockfiles = (): string[] => globSync(LOCKFILES, { cwd: root, expandDirectories: false })
  const surroundings = all.some(runsCode) && [variablesSeenBySteps(inputs, services), digestFiles(root, lockfiles())]
  const restOf = async (some: DigestedStep[], globs: string[] = []): Promise<unknown> =>
    reusable && some.some(({ readsAnything }) => readsAnything) && worktreeDigest(inputs.project.worktree, globs)
  const ofMigrations = ofEach.map((own, index) => restOf(own, stores[index]?.database.inputs))
  const ofServices = reusable ? services.map((service) => serviceKey(project, service, seed?.inputs ?? [])) : []
  const rest = await Promise.all([...ofMigrations, restOf(steps, seed?.inputs), ...ofServices])
  const places = stores.map(({ database: { id, engine, name, locale, settings } }) => [
    id,
    engine,
    name,
    locale,
    settings,
  ])
  const key = keyOf([places, surroundings, seed?.name, migrations, steps, rest])
  return { migrations, steps, key, reusable }
}

export async function migrationsOf({ project, seed }: RecipeInputs, store: NamedStore): Promise<DigestedStep[]> {
  const { key, migrate, inputs } = store.database
  return seed?.migrate === false ? [] : digestSteps(project, [store], `${key}.migrate`, migrate, inputs)
}

/** What the config gives a command or script: `env`, the env files, and what `env` takes from the shell. */
function variablesSeenBySteps(inputs: RecipeInputs, services: Service[]): unknown[] {
  const { env, fileVariables } = inputs.project
  const inherited = inputs.inherited()
  const used = [env, ...services.map((service) => service.env)].flatMap(Object.values).flatMap(namesUsedBy)
  const given = [...Object.entries(fileVariables), ...used.map((name) => [name, inherited[name]] as const)]
  // The stores' own variables replace these, so a step never sees the values that they had.
  const replaced = databaseVariablesOf(inputs.project)
  return [env, given.filter(([name]) => !replaced.includes(name))]
}

/** A needed service's definition and its code: its `inputs`, or else all that its command may run. */
async function serviceKey({ worktree }: Project, service: Service, seedGlobs: string[]): Promise<unknown> {
  if (service.kind !== 'command') return service
  const { root } = worktree
  const { filesRunBy, importsOf } = await import('./imports.ts')
  const step: Step = {
    kind: 'command',
    name: service.cwd === '.' ? service.run : `cd ${service.cwd} && ${service.run}`,
  }
  const listed = globSync(service.inputs ?? [], { cwd: root, dot: true, ignore: LITTER })
  const named = filesRunBy(root, step).map((file) => relative(root, file))
  const { files, areFollowed } = await importsOf(root, [step], [...listed, ...named])
  const scripts = scriptsBehind(root, service.run, service.cwd)
  const isKnown = listed.length > 0 || (areFollowed && (service.cwd === '.' || scripts.length === 0))
  return [service, scripts, digestFiles(root, files), isKnown || (await worktreeDigest(worktree, seedGlobs))]
}

async function digestSteps(
  project: Project,
  stores: NamedStore[],
  key: string,
  texts: SeedStep[],
  globs: string[],
): Promise<DigestedStep[]> {
  const { root } = project.worktree
  const steps = resolveSteps(project, stores, key, texts)
  const programs = steps.filter(runsCode)
  const ownDigests = ({ kind, name, database }: (typeof steps)[number]): unknown[] => {
    const { fixture } = stores.find((store) => store.database.id === database)?.engine.files ?? {}
    const suffixes = kind === 'fixture' ? (fixture?.suffixes ?? []) : []
    return kind === 'command' ? [] : ['', ...suffixes].map((end) => digestOf(resolve(root, name + end)))
  }
  const ofFile = (step: (typeof steps)[number]): DigestedStep => ({
    ...step,
    digest: keyOf([ownDigests(step), false]),
    known: true,
  })
  if (programs.length === 0) return steps.map(ofFile)

  const listed = globs.length > 0 ? globSync(globs, { cwd: root, dot: true, ignore: LITTER }) : []
  const known = listed.length > 0
  // Without inputs, a program runs every time anyway.
  const imported = known ? await (await import('./imports.ts')).importsOf(root, programs, listed) : undefined
  const [read, importedFiles] = [digestFiles(root, listed), digestFiles(root, imported?.files ?? [])]
  const shared = { inputs: listed.toSorted(), known, readsAnything: !imported?.areFollowed }
  return steps.map((step) => {
    if (!runsCode(step)) return ofFile(step)
    const imports = keyOf([importedFiles, step.kind === 'command' && scriptsBehind(root, step.name)])
    return { ...step, ...shared, digest: keyOf([ownDigests(step), read]), imports }
  })
}

/** A digest of the files that git doesn't ignore, and `globs` don't exclude. git has the ids of the unchanged ones. */
export async function worktreeDigest({ root, git: isRepository }: Worktree, globs: string[]): Promise<string> {
  const excluded = [...UNREAD.map((glob) => `**/${glob}`), ...globs.flatMap((glob) => /^!(.*)/.exec(glob)?.[1] ?? [])]
  const { git } = await import('../../worktree/git.ts')
  const command = ['ls-files', '-z', '-t', '--stage', '--modified', '--others', '--exclude-standard', '--', '.']
  const args = [...command, ...excluded.map((glob) => `:(exclude,glob)${glob}`)]
  const listing = isRepository && (await git(root, args).catch(expecting(['git'])))
  const entries = [...(listing ?? '').matchAll(/(\S) (?:\d{6} \w+ \d\t)?([^\0]+)\0/g)]
  const changed = listing
    ? entries.flatMap(([, state, name = '']) => (state === 'H' ? [] : name))
    : globSync('**', { cwd: root, ignore: excluded }).toSorted()
  const versionOf = (file: string): string => unless(NOT_READABLE, () => digestOf(file)) ?? stampOf(file)
  return keyOf([listing, changed.map((name) => [name, versionOf(resolve(root, name))])])
}
