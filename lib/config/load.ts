import type { Worktree } from '../worktree/worktree.ts'
import { requireKnown } from './choose.ts'
import { databasesOf } from './databases.ts'
import { loadEnvFiles } from './env-files.ts'
import { readProcfile } from './procfile.ts'
import { type Project, type Seed, type Service, type Setup, type Suite } from './project.ts'
import { readConfig } from './read.ts'
import { checkRelations } from './relations.ts'
import type { Config, SeedConfig, SuiteConfig } from './schema.ts'
import { resolveService, templateOf } from './services.ts'
import { rejectIn, validate, type Reject } from './validate.ts'

export const DEFAULT_MODE = 'local'

/** Reads a worktree's config. Without one, the project has only defaults and whatever a Procfile lists. */
export async function loadProject(worktree: Worktree, mode: string = DEFAULT_MODE): Promise<Project> {
  const found = await readConfig(worktree.root)
  const rejectKey = rejectIn(found?.file ?? 'Procfile')
  const whole = validate(found?.content ?? {}, rejectKey)
  const modes = [...new Set([DEFAULT_MODE, ...Object.keys(whole.modes ?? {})])]
  requireKnown('mode', [mode], modes)
  const reject: Reject = (key, problem, hint) =>
    rejectKey(key, mode === DEFAULT_MODE ? problem : `${problem} (in mode ${mode})`, hint)
  const config = { ...whole, ...whole.modes?.[mode] }
  const envFiles = listOf(config.envFile)
  const services = servicesOf(worktree.root, whole, mode, reject)
  const project: Project = {
    worktree,
    file: found?.file,
    name: config.name ?? worktree.repositoryName,
    mode,
    modes,
    host: config.host,
    firstPort: config.ports?.start ?? 20_000,
    envFiles,
    ...(await loadEnvFiles({ worktree, envFiles, services })),
    env: templateOf(config.env),
    leave: config.leave ?? [],
    shared: config.shared ?? [],
    setup: listOf(config.setup).map(setupOf),
    databases: databasesOf(config, reject),
    seeds: seedsOf(whole, mode),
    services,
    composeFiles: listOf(config.compose),
    test: config.test === undefined ? undefined : suiteOf(config.test),
    suites: Object.fromEntries(Object.entries(config.suites ?? {}).map(([name, suite]) => [name, suiteOf(suite)])),
    manual: { helpers: {}, ...config.manual },
  }
  checkRelations(project, reject)
  return project
}

export function suiteOf(config: SuiteConfig): Suite {
  const suite = typeof config === 'string' ? { run: config } : config
  // Tests that start stacks of their own read these.
  const env = {
    ...(suite.mode && { HARNESS_MODE: suite.mode }),
    ...(suite.seed && { HARNESS_SEED: suite.seed }),
    ...templateOf(suite.env),
  }
  const report = suite.report === undefined ? undefined : [suite.report].flat()
  return { ...suite, timeout: suite.timeout ?? 300, env, report, allowEmpty: suite.allowEmpty ?? false }
}

function servicesOf(root: string, config: Config, mode: string, reject: Reject): Service[] {
  const procfile = config.services ? undefined : readProcfile(root)
  const replaced = config.modes?.[mode]?.services ?? {}
  return Object.entries({ ...procfile?.services, ...config.services, ...replaced }).flatMap(([name, given]) => {
    if (given === null) return []
    const rejectBelow: Reject = (key, problem, hint) => reject(`services.${name}${key}`, problem, hint)
    const service = resolveService(name, typeof given === 'string' ? { run: given } : given, rejectBelow)
    const mayNotListen = given === procfile?.services[name] && name !== 'web'
    return mayNotListen ? { ...service, ready: { kind: 'started' } } : service
  })
}

/** A mode that takes the databases away keeps only the names of its seeds, for a backend that seeds itself. */
function seedsOf(config: Config, mode: string): Seed[] {
  const replaced = config.modes?.[mode]
  const seeds = Object.entries(replaced?.seeds ?? config.seeds ?? {}).map(([name, seed]) => seedOf(name, seed))
  const hasAny = ({ database, databases }: Config): boolean => Boolean(database ?? Object.keys(databases ?? {})[0])
  const { database, databases } = { ...config, ...replaced }
  const areNames = hasAny(config) && !hasAny({ database, databases }) && !replaced?.seeds
  return areNames ? seeds.map((seed) => ({ ...seed, steps: [], needs: undefined })) : seeds
}

function seedOf(name: string, config: SeedConfig): Seed {
  const seed = typeof config === 'string' || Array.isArray(config) ? { steps: config } : (config ?? {})
  const { steps, inputs, needs, cache = true, migrate = true, token = name !== 'empty', entry = '/' } = seed
  return { name, steps: listOf(steps), inputs: listOf(inputs), needs, cache, migrate, token, entry }
}

function setupOf(config: string | { run: string; inputs?: string | string[]; timeout?: number }): Setup {
  const { run, inputs, timeout = 1800 } = typeof config === 'string' ? { run: config } : config
  return { run, inputs: listOf(inputs), timeout }
}

function listOf<T>(value: T | T[] | undefined): T[] {
  if (value === undefined) return []
  return Array.isArray(value) ? value : [value]
}
