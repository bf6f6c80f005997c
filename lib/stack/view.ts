import { basename } from 'node:path'
import type { Service } from '../config/project.ts'
import type { Owner } from '../ownership/owner.ts'
import { logPath } from '../services/log-file.ts'
import type { ServiceStatus } from '../services/service.ts'
import { runtimeDirs } from '../ownership/folders.ts'
import type { StackRecord } from '../supervisor/record.ts'
import { urlsOf } from '../env/variables.ts'

/** A stack as `--json` prints it. */
export interface StackView {
  id: string
  project: string
  worktree: string
  path: string
  kind: 'worktree' | 'temporary'
  state: 'starting' | 'ready' | 'degraded' | 'stopped'
  mode: string
  seed: string | null
  runtimeDir: string
  supervisorPid: number | null
  startedAt: string | null
  ports: { first: number; moved: boolean }
  databaseUrl: string | null
  browserUrl: string | null
  services: Record<string, ServiceView>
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

/** `owner` is the living one, if there is one. */
export function viewOf(record: StackRecord, owner: Owner | undefined): StackView {
  const { plan, ports } = record
  const { project, dir } = plan
  const running = owner?.nonce === record.nonce
  const services = Object.fromEntries(
    project.services.map((service) => [service.name, serviceView(record, service, running)]),
  )
  return {
    id: basename(dir),
    project: project.name,
    worktree: project.worktree.name,
    path: project.worktree.root,
    kind: plan.kind,
    state: running ? stateOf(record) : owner ? 'starting' : 'stopped',
    mode: project.mode,
    seed: plan.seed?.name ?? null,
    runtimeDir: runtimeDirs(dir, project.mode).runtimeDir,
    supervisorPid: owner?.supervisor.pid ?? null,
    startedAt: running ? new Date(record.startedAt).toISOString() : null,
    ports: { first: ports.first, moved: ports.first !== ports.preferred },
    databaseUrl: (running && plan.databaseVariables.DATABASE_URL) || null,
    browserUrl: services[webService(project.services)?.name ?? '']?.browserUrl ?? null,
    services,
  }
}

/** The service that a browser opens: `web`, or else the last with a port, preferring one that speaks HTTP. */
export function webService(services: Service[]): Service | undefined {
  const listening = services.filter(({ port }) => port !== 'none')
  return (
    listening.find(({ name }) => name === 'web') ??
    listening.findLast(({ scheme }) => scheme.startsWith('http')) ??
    listening.at(-1)
  )
}

/** The service that programs call: the one with a ready event, or else `api`, or else the first with a port. */
export function backendService(services: Service[]): Service | undefined {
  const listening = services.filter(({ port }) => port !== 'none')
  return (
    listening.find(({ ready }) => ready.kind === 'event') ??
    listening.find(({ name }) => name === 'api') ??
    listening[0]
  )
}

function stateOf({ services, established, stopping, reply }: StackRecord): StackView['state'] {
  const statuses = Object.values(services)
  if (stopping) return 'degraded'
  if (!established) return 'starting'
  if (statuses.some(({ state, restarts }) => state === 'failed' || (state === 'starting' && restarts)))
    return 'degraded'
  if (statuses.every(({ state }) => state === 'ready' || state === 'done')) return 'ready'
  // After a request has failed, nothing more will start.
  return typeof reply.outcome === 'object' ? 'degraded' : 'starting'
}

function serviceView(record: StackRecord, service: Service, running: boolean): ServiceView {
  const status: ServiceStatus = (running && record.services[service.name]) || { state: 'stopped' }
  const urls = urlsOf(record, service)
  return {
    state: status.state,
    pid: status.pid ?? null,
    port: record.ports.numbers[service.name] ?? null,
    url: urls?.url ?? null,
    browserUrl: urls?.browserUrl ?? null,
    log: logPath(record.plan.dir, service.name),
    ending: status.ending,
    restarts: status.restarts,
  }
}
