import { basename } from 'node:path'
import { applyEnv, expand, withoutUsesOf } from '../config/expand.ts'
import { portKeys, variablePrefix, withNeeds } from '../config/names.ts'
import type { EnvTemplate, Project, Service } from '../config/project.ts'
import { DATABASE_VARIABLES } from '../stores/postgres/address.ts'
import { authority } from '../ports/probe.ts'
import { ADDED_TO_PATH, notePathChange, type Variables } from '../process/shell.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import { PROVENANCE } from './inherited.ts'
import type { StackRecord } from '../supervisor/record.ts'

/** What the variables are computed from. A stack's record is one. */
export type Facts = Pick<StackRecord, 'plan' | 'ports' | 'host' | 'token' | 'services'>

/** The last word on the variables: a service's or a suite's `env`, and the config key that it came from. */
export interface OwnEnv {
  key: string
  env: EnvTemplate
}

/** A whole environment for a program that uses the stack. */
export function stackEnvironment(facts: Facts, inherited: Variables, own?: OwnEnv): Variables {
  const known = knownSoFar(facts)
  return layer(known.plan.project, inherited, computedVariables(known), own)
}

export function serviceEnvironment(facts: Facts, inherited: Variables, { name, env }: Service): Variables {
  const { services, database } = facts.plan.project
  // The database's own server starts before there is a database, and must not restart when there is.
  const isServer = withNeeds(services, database?.needs ?? []).includes(name)
  const known = knownSoFar(isServer ? { ...facts, plan: { ...facts.plan, databaseVariables: {} } } : facts)
  const port = facts.ports.numbers[name]
  const alone: Variables = port === undefined ? {} : { PORT: String(port), HOST: '127.0.0.1' }
  const computed = { ...computedVariables(known), ...alone }
  return { BROWSER: 'none', ...layer(known.plan.project, inherited, computed, { key: `services.${name}.env`, env }) }
}

/** The token and the database's address come part way through a start. Until then, `env` values that use them wait. */
function knownSoFar(facts: Facts): Facts {
  const { project, databaseVariables } = facts.plan
  const awaitsToken = facts.token === undefined && project.services.some(({ ready }) => ready.kind === 'event')
  const awaitsDatabase = project.database !== undefined && databaseVariables.DATABASE_URL === undefined
  const isPending = (name: string): boolean =>
    (awaitsToken && name === 'HARNESS_TOKEN') ||
    (awaitsDatabase && Object.values(DATABASE_VARIABLES).flat().includes(name))
  return { ...facts, plan: { ...facts.plan, project: { ...project, env: withoutUsesOf(project.env, isPending) } } }
}

/** The part of an environment that harness set, as opposed to what was inherited. */
export function ownVariables(environment: Variables): Variables {
  const names = new Set([...(environment[PROVENANCE]?.split(',') ?? []), PROVENANCE])
  return Object.fromEntries(Object.entries(environment).filter(([name]) => names.has(name)))
}

/** Lowest precedence first: `envFile`, inherited, computed, `env`, and the service's or suite's own. */
export function layer(project: Project, inherited: Variables, computed: EnvTemplate, own?: OwnEnv): Variables {
  const base = { ...project.fileVariables, ...inherited }
  for (const [name, value] of Object.entries(computed)) {
    if (value === null) delete base[name]
    else base[name] = value
  }
  const shared = applyEnv('env', project.env, base)
  const all = notePathChange(inherited, own ? applyEnv(own.key, own.env, shared) : shared)
  const fromFiles = Object.keys(project.fileVariables).filter((name) => inherited[name] === undefined)
  const names = new Set([...fromFiles, ADDED_TO_PATH, ...Object.keys({ ...computed, ...project.env, ...own?.env })])
  return { ...all, [PROVENANCE]: [...names].filter((name) => name in all).join(',') }
}

export function computedVariables(facts: Facts): EnvTemplate {
  const { plan, ports, token } = facts
  const { runtimeDir, dataDir, credentialDir } = runtimeDirs(plan.dir, plan.project.mode)
  const variables: EnvTemplate = {
    HARNESS_STACK: basename(plan.dir),
    HARNESS_WORKTREE: plan.project.worktree.name,
    HARNESS_HOST: browserHost(facts),
    HARNESS_SEED: plan.seed?.name ?? '',
    HARNESS_RUNTIME_DIR: runtimeDir,
    HARNESS_DATA_DIR: dataDir,
    HARNESS_CREDENTIAL_DIR: credentialDir,
    HARNESS_SECRET: plan.secret,
    HARNESS_TOKEN: token ?? null,
  }
  for (const service of plan.project.services) {
    for (const key of portKeys(service)) variables[`${variablePrefix(key)}_PORT`] = String(ports.numbers[key])
    const urls = urlsOf(facts, service)
    if (!urls) continue
    variables[`${variablePrefix(service.name)}_URL`] = urls.url
    variables[`${variablePrefix(service.name)}_BROWSER_URL`] = urls.browserUrl
  }
  return { ...variables, ...plan.databaseVariables }
}

/** Programs get the loopback address that the service really listens on, and browsers the worktree's own host. */
export function urlsOf(facts: Facts, { name, scheme }: Service): { url: string; browserUrl: string } | undefined {
  const port = facts.ports.numbers[name]
  if (port === undefined) return undefined
  return {
    url: `${scheme}://${authority(facts.services[name]?.address ?? '127.0.0.1', port)}`,
    browserUrl: `${scheme}://${browserHost(facts)}:${port}`,
  }
}

function browserHost({ plan, host }: Facts): string {
  const { host: override, worktree } = plan.project
  if (override === undefined || plan.kind === 'temporary') return host
  return expand('host', override, { HARNESS_WORKTREE: worktree.name })
}
