import { urlVariableOf } from '../config/names.ts'
import type { Config } from '../config/schema.ts'
import { quote } from '../process/shell.ts'
import { detect, type Found } from './detect/detect.ts'
import { envFilesOf, traceAddresses } from './detect/env-file.ts'
import type { FoundDatabase, Step } from './detect/finding.ts'
import { foldersOf, type Folder } from './detect/folder.ts'
import { freeName, nameServices } from './services.ts'
import { PYTEST_FLAG } from './workers.ts'

/** A config for a project that has none, and what to tell its owner. */
export interface Draft {
  config: Config
  guessed: string[]
  todo: string[]
  include: string[]
  /** Paths that running the project makes, which git should ignore. */
  makes: string[]
}

export function draftConfig(root: string, name: string): Draft {
  const folders = foldersOf(root)
  const found = detect(folders)
  const data = dataOf(found)
  const used = found.filter((finding) => !data.others.includes(finding))
  const databases = furtherOf(used)
  const { services, usualPorts } = nameServices(found, Object.keys(databases))
  const set = [
    ...used.flatMap(({ env = {} }) => Object.keys(env)),
    ...Object.keys(databases).map((id) => urlVariableOf({ id })),
  ]
  const traced = folders.map((folder) => ({ ...traceAddresses(folder, usualPorts, data.first?.database, set), folder }))
  // The detectors know a framework's own shape for a value, so they have the last word.
  const findings: Found[] = [...traced, ...used]
  const all = <T>(pick: (finding: Found) => T[] | undefined): T[] => [
    ...new Map(findings.flatMap((finding) => pick(finding) ?? []).map((item) => [JSON.stringify(item), item])).values(),
  ]
  const setup = all(({ folder, setup: steps }) => steps?.map((step) => fromRoot(folder, step)))
  const tests = testsOf(found, Boolean(data.first) || Object.keys(databases).length > 0)
  const config: Config = {
    name,
    envFile: envFilesOf(folders[0], data.config.database),
    setup: setup.map((step) => (step.inputs.length > 0 ? step : step.run)),
    env: Object.assign({}, ...findings.map(({ env }) => env)),
    ...data.config,
    databases,
    services,
    ...tests,
  }
  const todo = [
    ...all((finding) => finding.todo),
    ...data.others.map(({ folder }) => `The database in ${folder.dir} is not set up: add it under databases`),
    Object.keys(services).length === 0 && 'Add the command that starts your app under services, listening on $PORT',
    Boolean(config.database && !config.database.migrate) &&
      'Add the command that builds your schema as database.migrate',
    !tests.test && 'Add the command that runs your tests as test',
    ...Object.keys(tests.suites ?? {}).map((suite) => `bin/test leaves out ${suite}: run bin/test --suite ${suite}`),
  ]
  return {
    config,
    guessed: all(({ guess, folder }) => (guess ? [folder.dir === '.' ? guess : `${folder.dir}: ${guess}`] : [])),
    todo: todo.filter((item) => item !== false),
    include: all(({ include }) => include),
    makes: all(({ folder, makes }) => makes?.map((path) => folder.path(path))),
  }
}

/** The first database with migrations is the stack's, on a server from Compose if there is one. */
function dataOf(found: Found[]): { config: Config; first?: Found; others: Found[] } {
  const [migrated, ...others] = found.filter(({ database }) => database?.migrate)
  const first = migrated ?? found.find(({ database }) => database)
  if (!first?.database) return { config: {}, others }
  const { engine } = first.database
  const [migrate, seed] = [first.database.migrate, first.database.seed].map(
    (step) => step && fromRoot(first.folder, step),
  )
  const config: Config = {
    database: { engine, ...serverOf(engine, found), migrate: migrate?.run, inputs: migrate?.inputs },
    seeds: seed && { populated: { steps: seed.run, inputs: seed.inputs } },
  }
  return { config, first, others: others.filter(({ services }) => !services) }
}

function furtherOf(found: Found[]): NonNullable<Config['databases']> {
  const all = found.flatMap(({ databases = {} }) => Object.entries(databases))
  return Object.fromEntries(all.map(([name, { engine }]) => [name, { engine, ...serverOf(engine, found) }]))
}

function serverOf(engine: string, found: Found[]): FoundDatabase['server'] {
  return found.flatMap(({ servers = [] }) => servers).find((one) => one.engine === engine)?.server
}

function testsOf(found: Found[], hasData: boolean): Pick<Config, 'test' | 'suites'> {
  const suites: NonNullable<Config['suites']> = {}
  const seen = new Set<string>()
  let test: Config['test']
  for (const { folder, test: given } of found) {
    const run = given && inFolder(folder, hasData ? given.run.replace(/-m pytest$/, `$& ${PYTEST_FLAG}`) : given.run)
    if (!run || seen.has(run)) continue
    seen.add(run)
    const suite = given.allowEmpty ? { ...given, run } : run
    if (test) suites[freeName(folder.names('node'), Object.keys(suites))] = suite
    else test = suite
  }
  return { test, suites }
}

function fromRoot(folder: Folder, { run, inputs }: Step): Step {
  return {
    run: inFolder(folder, run),
    inputs: inputs.map((glob) => glob.replace(/[^!].*/, (path) => folder.path(path))),
  }
}

function inFolder({ dir }: Folder, command: string): string {
  if (dir === '.') return command
  return `cd ${quote(dir)} && ${command.includes('||') ? `(${command})` : command}`
}
