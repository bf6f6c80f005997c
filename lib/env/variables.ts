import { basename } from 'node:path'
import { expandReferences } from '../config/env-text.ts'
import { applyEnv, expand, namesUsedBy, withoutUsesOf } from '../config/expand.ts'
import { databaseServicesOf, portKeys, variablePrefix, withNeeds } from '../config/names.ts'
import type { EnvTemplate, Project, Seed, Service } from '../config/project.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import { authority, type Loopback } from '../ports/probe.ts'
import { ADDED_TO_PATH, notePathChange, type Variables } from '../process/shell.ts'
import { PROVENANCE } from './inherited.ts'
import { withoutOtherCheckouts, type Checkout } from './other-checkouts.ts'

/** How many references deep an env file's values expand. It ends a cycle. */
const MAX_DEPTH = 10

/** All that a stack's variables are computed from. */
export interface VariableInputs {
  kind: 'worktree' | 'temporary'
  dir: string
  project: Project
  seed?: Seed
  secret: string
  /** `DATABASE_URL` and its kin. Null unsets an inherited one. */
  storeVariables: EnvTemplate
  /** By key. */
  numbers: Record<string, number>
  host: string
  /** Where each service was seen listening. */
  services?: Record<string, { address?: Loopback }>
  token?: string
  /** Names that have no value here. The entries of `env` that use them are left out. */
  withheld?: readonly string[]
}

/** A stack's variables, as layers that any shell's own can be merged into. */
export interface StackVariables {
  /** From the env files. */
  files: Variables
  /** The names of those that hold a `${NAME}` to expand. */
  templates?: string[]
  computed: EnvTemplate
  /** The config's `env`. */
  env: EnvTemplate
  /** Whose they are. Inherited paths into the repository's other checkouts are dropped. */
  checkout?: Checkout
}

/** The last word on the variables: a service's or a suite's `env`, and the config key that it came from. */
export interface OwnEnv {
  key: string
  env: EnvTemplate
}

export function stackVariables(inputs: VariableInputs): StackVariables {
  const { project, token, withheld = [] } = inputs
  const env = withoutUsesOf(project.env, (name) => withheld.includes(name))
  const awaitsToken = token === undefined && hasReadyEvent(project)
  const usable = withoutUsesOf(env, (name) => awaitsToken && name === 'HARNESS_TOKEN')
  const early = Object.keys(env).filter((name) => !(name in usable) && !namesUsedBy(env[name]).includes(name))
  const { root, git } = project.worktree
  return {
    files: project.fileVariables,
    templates: project.fileTemplates,
    computed: computedVariables(inputs),
    env: { ...usable, ...Object.fromEntries(early.map((name) => [name, noValue(project, name)])) },
    checkout: { root, git },
  }
}

/** A whole environment. Lowest precedence first: `envFile`, inherited, computed, `env`, and the service's or suite's own. */
export function environmentOf(layers: StackVariables, given: Variables, own?: OwnEnv): Variables {
  const { computed, env, checkout, templates = [] } = layers
  const [files = {}, inherited = {}] = [layers.files, given].map((some) =>
    checkout ? withoutOtherCheckouts(some, checkout) : some,
  )
  const merge = (fromFiles: Variables): Variables => {
    const base = { ...fromFiles, ...inherited }
    for (const [name, value] of Object.entries(computed)) {
      if (value === null) delete base[name]
      else base[name] = value
    }
    const shared = applyEnv('env', env, base)
    return own ? applyEnv(own.key, own.env, shared) : shared
  }
  const all = notePathChange(inherited, merge(expandFiles(files, templates, merge)))
  const fromFiles = Object.keys(files).filter((name) => inherited[name] === undefined)
  const names = new Set([...fromFiles, ADDED_TO_PATH, ...Object.keys({ ...computed, ...env, ...own?.env })])
  return { ...all, [PROVENANCE]: [...names].filter((name) => name in all).join(',') }
}

export function serviceEnvironment(inputs: VariableInputs, inherited: Variables, service: Service): Variables {
  const { name, env, kind } = service
  // The database's own server would take `PGDATABASE` and the like for its settings.
  const variables = stackVariables(servesDatabase(inputs.project, name) ? withoutStore(inputs) : inputs)
  const port = inputs.numbers[name]
  // A container's `PORT` stays inside the container.
  const withoutPort = kind === 'compose' ? undefined : { PORT: noValue(inputs.project, 'PORT') }
  const computed = {
    ...variables.computed,
    ...(port === undefined ? withoutPort : { PORT: String(port), HOST: '127.0.0.1' }),
  }
  return {
    BROWSER: 'none',
    ...environmentOf({ ...variables, computed }, inherited, { key: `services.${name}.env`, env }),
  }
}

/** The names whose values come from the stack: those that harness computes, and those that the config builds from them. */
export function namesFromStack({ computed, env }: Pick<StackVariables, 'computed' | 'env'>): string[] {
  const plain = withoutUsesOf(env, (name) => name in computed)
  return Object.keys({ ...computed, ...env }).filter((name) => !(name in plain))
}

/** The part of an environment that harness set, as opposed to what was inherited. */
export function ownVariables(environment: Variables): Variables {
  const names = new Set([...(environment[PROVENANCE]?.split(',') ?? []), PROVENANCE])
  return Object.fromEntries(Object.entries(environment).filter(([name]) => names.has(name)))
}

/** Whether the service is a database's server, or is needed by it. */
export function servesDatabase(project: Project, name: string): boolean {
  return withNeeds(project.services, databaseServicesOf(project)).includes(name)
}

/** The inputs without what a start learns as it goes, which varies from one to the next. The token is a stand-in. */
export function beforeStart(inputs: VariableInputs): VariableInputs {
  return { ...inputs, services: {}, token: hasReadyEvent(inputs.project) ? 'token' : undefined }
}

/** Programs get the loopback address that the service really listens on, and browsers the worktree's own host. */
export function urlsOf(
  scheme: string,
  port: number,
  host: string,
  address: Loopback = '127.0.0.1',
): { url: string; browserUrl: string } {
  return { url: `${scheme}://${authority(address, port)}`, browserUrl: `${scheme}://${host}:${port}` }
}

export function browserHostOf({ kind, project, host }: Pick<VariableInputs, 'kind' | 'project' | 'host'>): string {
  if (project.host === undefined || kind === 'temporary') return host
  return expand('host', project.host, { HARNESS_WORKTREE: project.worktree.name })
}

/** A reference means the value that wins in the end, which may itself use an env file's. Each round settles one more. */
function expandFiles(files: Variables, templates: string[], merge: (files: Variables) => Variables): Variables {
  const expanded = { ...files }
  for (let round = 0; round < Math.min(templates.length, MAX_DEPTH); round++) {
    const all = new Map(Object.entries(merge(expanded)))
    for (const name of templates.filter((template) => template in files))
      expanded[name] = expandReferences(files[name] ?? '', (used) => (used === name ? undefined : all.get(used)))
  }
  return expanded
}

/** Unset; or empty if an env file has it, since an app would load an unset one from that file. */
function noValue({ namesInFiles }: Project, name: string): '' | null {
  return namesInFiles?.includes(name) ? '' : null
}

function computedVariables(inputs: VariableInputs): EnvTemplate {
  const { dir, project, numbers } = inputs
  const { runtimeDir, dataDir, credentialDir } = runtimeDirs(dir, project.mode)
  const host = browserHostOf(inputs)
  const variables: EnvTemplate = {
    HARNESS_STACK: basename(dir),
    HARNESS_WORKTREE: project.worktree.name,
    HARNESS_WORKTREE_ID: project.worktree.id,
    HARNESS_HOST: host,
    HARNESS_SEED: inputs.seed?.name ?? '',
    HARNESS_RUNTIME_DIR: runtimeDir,
    HARNESS_DATA_DIR: dataDir,
    HARNESS_CREDENTIAL_DIR: credentialDir,
    HARNESS_SECRET: inputs.secret,
    HARNESS_TOKEN: inputs.token ?? null,
  }
  for (const service of project.services) {
    const { name, scheme } = service
    for (const key of portKeys(service)) variables[`${variablePrefix(key)}_PORT`] = String(numbers[key])
    if (service.port === 'none') continue
    const { url, browserUrl } = urlsOf(scheme, numbers[name] ?? 0, host, inputs.services?.[name]?.address)
    variables[`${variablePrefix(name)}_URL`] = url
    variables[`${variablePrefix(name)}_BROWSER_URL`] = browserUrl
  }
  return { ...variables, ...inputs.storeVariables }
}

function withoutStore(inputs: VariableInputs): VariableInputs {
  return { ...inputs, storeVariables: {}, withheld: Object.keys(inputs.storeVariables) }
}

function hasReadyEvent({ services }: Project): boolean {
  return services.some(({ ready }) => ready.kind === 'event')
}
