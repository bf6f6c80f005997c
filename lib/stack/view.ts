import { basename } from 'node:path'
import type { Service } from '../config/project.ts'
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
}

export type RunningStack = Required<FoundStack>

export type StackState = 'starting' | 'ready' | 'degraded' | 'stopped'

/** A stack as `--json` prints it. */
export interface StackView {
  id: string
  project: string
  worktree: string
  path: string
  kind: 'worktree' | 'temporary'
  state: StackState
  /** Why it stopped, if nothing told it to. */
  cause: string | null
  mode: string
  seed: string | null
  runtimeDir: string
  supervisorPid: number | null
  startedAt: string | null
  ports: { first: number; moved: boolean }
  databaseUrl: string | null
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
  log: string
  ending?: string
  restarts?: number
}

export function stateOf({ owner, live }: Pick<FoundStack, 'owner' | 'live'>): StackState {
  if (!owner) return 'stopped'
  if (!live || live.phase === 'starting') return 'starting'
  const statuses = Object.values(live.services)
  const hasDied = statuses.some(({ state, restarts }) => state === 'failed' || (state === 'starting' && restarts))
  const isWrong = live.differences?.missing.length || live.sockets?.some(({ isFault }) => isFault)
  if (live.phase === 'stopping' || hasDied || isWrong) return 'degraded'
  if (statuses.every(({ state }) => state === 'ready' || state === 'done')) return 'ready'
  // With no request under way, nothing more will start.
  return live.phase === 'changing' ? 'starting' : 'degraded'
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
    cause: (!owner && record.cause) || null,
    mode: record.mode,
    seed: record.seed,
    runtimeDir: runtimeDirs(dir, record.mode).runtimeDir,
    supervisorPid: owner?.supervisor.pid ?? null,
    startedAt: live ? new Date(live.startedAt).toISOString() : null,
    ports: { first: ports.first, moved: ports.first !== ports.preferred },
    databaseUrl: live?.variables.computed.DATABASE_URL ?? null,
    dataDifferences: live?.differences ?? null,
    sockets: live?.sockets ?? [],
    browserUrl: services[front?.name ?? '']?.browserUrl ?? null,
    services,
  }
}

/** Of the services with a port, the one that a browser opens: `web`, or else the last, preferring HTTP. */
export function frontOf<T extends Pick<Service, 'name' | 'scheme'>>(listening: T[]): T | undefined {
  return (
    listening.find(({ name }) => name === 'web') ??
    listening.findLast(({ scheme }) => scheme.startsWith('http')) ??
    listening.at(-1)
  )
}

function serviceView(
  { dir, record, live }: FoundStack,
  { name, scheme }: StackRecord['services'][number],
): ServiceView {
  const { state, pid, address, ending, restarts }: ServiceStatus = live?.services[name] ?? { state: 'stopped' }
  const port = record.ports.numbers[name]
  const urls = port === undefined ? { url: null, browserUrl: null } : urlsOf(scheme, port, record.browserHost, address)
  return { state, pid: pid ?? null, port: port ?? null, ...urls, log: logPath(dir, name), ending, restarts }
}
