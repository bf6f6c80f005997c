import { basename } from 'node:path'
import { urlVariableOf } from '../config/names.ts'
import { DATABASE } from '../config/project.ts'
import { urlsOf } from '../env/variables.ts'
import type { SocketFinding } from '../isolation/finding.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import type { Owner } from '../ownership/owner.ts'
import { logPath } from '../services/log-file.ts'
import type { ServiceStatus } from '../services/service.ts'
import type { Differences } from '../stores/kept/differences.ts'
import type { LiveRecord, StackRecord } from '../supervisor/record.ts'

/** What the records say of one stack. */
export interface FoundStack {
  dir: string
  record: StackRecord
  /** The living one, if there is one. */
  owner?: Owner
  /** That owner's, once its supervisor has written it. */
  live?: LiveRecord
  /** Why it stopped, if nothing told it to. */
  cause?: string
}

export type RunningStack = Required<Omit<FoundStack, 'cause'>>

export type StackState = 'starting' | 'ready' | 'degraded' | 'stopping' | 'stopped'

/** A stack as `--json` prints it. */
export interface StackView {
  id: string
  project: string
  worktree: string
  path: string
  kind: 'worktree' | 'temporary'
  state: StackState
  /** Why it stopped, if nothing told it to, or which of harness's own servers and jobs has failed. */
  cause: string | null
  mode: string
  seed: string | null
  runtimeDir: string
  supervisorPid: number | null
  startedAt: string | null
  ports: { first: number; moved: boolean }
  databaseUrl: string | null
  /** The URLs of `database` and of those under `databases`, by name. */
  databases: Record<string, string>
  /** How its data differed from what the branch builds, at the last `up`. */
  dataDifferences: Differences | null
  /** What it has been seen to share with other worktrees. */
  sockets: SocketFinding[]
  browserUrl: string | null
  services: Record<string, ServiceView>
  /** From `status`, for a running stack whose addresses lead nowhere from where it was asked. */
  reachable?: false
}

export interface ServiceView {
  state: ServiceStatus['state']
  pid: number | null
  port: number | null
  url: string | null
  browserUrl: string | null
  /** Its further ports, by name. */
  ports: Record<string, number>
  log: string
  ending?: string
  error?: string[]
  foreground?: boolean
  restarts?: number
}

/** Names of services that are pages, the likeliest first, and of those that speak HTTP and are not the app. */
const PAGE = [/^web$/, /^(frontend|front|client|site|www|ui|app)$/]
const NOT_THE_APP = /s3|minio|storage|bucket|seaweed|localstack|mail|smtp|search|elastic|adminer|pgadmin|mock|queue/

export function stateOf({ owner, live }: Pick<FoundStack, 'owner' | 'live'>): StackState {
  if (!owner) return 'stopped'
  if (!live || live.phase === 'starting') return 'starting'
  if (live.phase === 'stopping') return 'stopping'
  const statuses = Object.values(live.services)
  const isWrong = live.differences?.missing.length || live.sockets?.some(({ isFault }) => isFault)
  if (isWrong || statuses.some((status) => isBroken(status) || (status.state === 'starting' && status.restarts)))
    return 'degraded'
  if (statuses.every(({ state }) => state === 'ready' || state === 'done')) return 'ready'
  // With no request or reload under way, nothing more will start.
  return live.phase === 'changing' || statuses.some(({ state }) => state === 'starting') ? 'starting' : 'degraded'
}

/** The services that have been asked for, less harness's own. */
export function askedServices({ record, live }: RunningStack): string[] {
  return record.services.map(({ name }) => name).filter((name) => live.services[name])
}

/** What has become of the broken services, such as `api exited with code 1`. */
export function troubleOf({ live }: Pick<FoundStack, 'live'>, only: RegExp = /./): string | undefined {
  const broken = Object.entries(live?.services ?? {}).filter(([name, status]) => only.test(name) && isBroken(status))
  return broken.map(([name, { ending }]) => `${name.replace(/^_/, '')} ${ending}`).join('; ') || undefined
}

/** The supervisor's records know nothing of health, so a service that still has the process that was `checked` keeps its own. */
export function withHealthOf(checked: RunningStack | undefined, stack: RunningStack): RunningStack {
  const { services } = stack.live
  const same = Object.entries(checked?.live.services ?? {}).filter(
    ([name, { check }]) => check && services[name]?.check?.readyAt === check.readyAt,
  )
  return { ...stack, live: { ...stack.live, services: { ...services, ...Object.fromEntries(same) } } }
}

export function viewOf(stack: FoundStack): StackView {
  const { dir, record, owner, live } = stack
  const { ports, worktree } = record
  const services = Object.fromEntries(record.services.map((service) => [service.name, serviceView(stack, service)]))
  const front = frontOf(record.services.filter(({ name }) => name in ports.numbers))
  return {
    id: basename(dir),
    project: record.project,
    worktree: worktree.name,
    path: worktree.root,
    kind: record.kind,
    state: stateOf(stack),
    cause: (owner ? troubleOf(stack, /^_/) : stack.cause) ?? null,
    mode: record.mode,
    seed: record.seed,
    runtimeDir: runtimeDirs(dir, record.mode).runtimeDir,
    supervisorPid: owner?.supervisor.pid ?? null,
    startedAt: live ? new Date(live.startedAt).toISOString() : null,
    ports: { first: ports.first, moved: ports.first !== ports.preferred },
    databaseUrl: live?.variables.computed.DATABASE_URL ?? null,
    databases: databaseUrlsOf(stack),
    dataDifferences: live?.differences ?? null,
    sockets: live?.sockets ?? [],
    browserUrl: services[front?.name ?? '']?.browserUrl ?? null,
    services,
  }
}

/** The URL of each of a running stack's databases, by its name. */
export function databaseUrlsOf({ record, live }: Pick<FoundStack, 'record' | 'live'>): Record<string, string> {
  const urls = (record.databases ?? [DATABASE]).map((id) => [id, live?.variables.computed[urlVariableOf({ id })]])
  return Object.fromEntries(urls.filter(([, url]) => url))
}

/** Of the services with a port, the one that a person would open. Among equals, it is the last. */
export function frontOf<T extends StackRecord['services'][number]>(listening: T[]): T | undefined {
  const signs: ((service: T) => boolean)[] = [
    ({ scheme }) => scheme.startsWith('http'),
    ...PAGE.map((names) => (service: T) => names.test(service.name)),
    ({ kind }) => kind === 'web',
    ({ name }) => !NOT_THE_APP.test(name),
    ({ name }) => !listening.some(({ needs }) => needs?.includes(name)),
    ({ kind }) => kind !== 'compose',
  ]
  // Each sign narrows the choice, unless none has it.
  return signs.reduce((rest, sign) => (rest.some(sign) ? rest.filter(sign) : rest), listening).at(-1)
}

function isBroken({ state }: ServiceStatus): boolean {
  return state === 'failed' || state === 'unhealthy'
}

function serviceView({ dir, record, live }: FoundStack, service: StackRecord['services'][number]): ServiceView {
  const { name, scheme, extraPorts = [] } = service
  const status: ServiceStatus = live?.services[name] ?? { state: 'stopped' }
  const { state, pid = null, address, ending, error, foreground, restarts } = status
  const { numbers } = record.ports
  const port = numbers[name] ?? null
  const urls = port === null ? { url: null, browserUrl: null } : urlsOf(scheme, port, record.browserHost, address)
  const ports = Object.fromEntries(extraPorts.map((extra) => [extra, numbers[`${name}.${extra}`] ?? 0]))
  return { state, pid, port, ...urls, ports, log: logPath(dir, name), ending, error, foreground, restarts }
}
