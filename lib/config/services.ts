import { DEFAULT_STOP } from '../ownership/groups.ts'
import type { EnvTemplate, Readiness, Service } from './project.ts'
import type { Config, ServiceConfig } from './schema.ts'
import type { Reject } from './validate.ts'

/** Spells out one service. `reject` takes keys from the service down, such as `.ready`. */
export function resolveService(name: string, config: ServiceConfig, reject: Reject): Service {
  const ports = config.ports ?? []
  const port = portOf(config)
  const base = {
    name,
    port,
    extraPorts: Array.isArray(ports) ? ports : Object.keys(ports),
    needs: config.needs ?? [],
    ready: readinessOf(config, port, reject),
    readyTimeout: config.ready?.timeout,
    inputs: config.inputs === undefined ? undefined : [config.inputs].flat(),
    watch: config.watch ?? false,
    cwd: config.cwd ?? '.',
    env: templateOf(config.env),
    scheme: config.scheme ?? 'http',
    restart: config.restart ?? 'never',
    stop: { ...DEFAULT_STOP, ...config.stop },
  }
  const { run, compose, containerPort } = config
  const kinds = [run && 'run', (config.static ?? config.proxy) && 'static or proxy', compose && 'compose'].filter(
    Boolean,
  )
  if (kinds.length === 0) reject('', 'has nothing to start', 'Give it run, static, proxy or compose')
  if (base.watch && !base.inputs?.length)
    reject('.watch', 'needs inputs', 'Add the files to watch, such as inputs: src/**')
  if (kinds.length > 1) reject('', `has both ${kinds.join(' and ')}`, 'Keep one, or make them two services')

  if (compose) {
    if (base.watch) reject('.watch', "is not for containers, since it can't build their images", 'Remove it')
    if (Array.isArray(ports) && ports.length > 0)
      reject('.ports', 'must give container ports', `Write { ${ports[0]}: 8025 }`)
    if (port !== 'none' && !containerPort) reject('.containerPort', 'is missing', 'Give the port inside the container')
    return { ...base, kind: 'compose', compose, containerPort, containerPorts: Array.isArray(ports) ? {} : ports }
  }
  if (containerPort) reject('.containerPort', 'is only for compose services', 'To pin a port, use port')
  if (!Array.isArray(ports)) reject('.ports', 'must be a list of names', `Write [${base.extraPorts.join(', ')}]`)
  if (run) return { ...base, kind: 'command', run }
  if (port === 'none') reject('.port', "can't be false for the web tier", 'Remove it')
  return { ...base, kind: 'web', static: config.static, proxy: config.proxy ?? {} }
}

export function templateOf(env: Config['env'] = {}): EnvTemplate {
  return Object.fromEntries(Object.entries(env).map(([name, value]) => [name, value === null ? null : String(value)]))
}

function portOf({ port, ready, compose, containerPort }: ServiceConfig): Service['port'] {
  if (typeof port === 'number') return port
  const listens = port ?? (compose ? containerPort !== undefined : ready?.exit === undefined)
  return listens ? 'hashed' : 'none'
}

function readinessOf({ ready = {} }: ServiceConfig, port: Service['port'], reject: Reject): Readiness {
  const { timeout: _, ...kinds } = ready
  const given = Object.keys(kinds)
  if (given.length > 1) reject('.ready', `has both ${given.join(' and ')}`, 'Keep one')
  if (ready.http && port === 'none')
    reject('.ready.http', 'needs a port', 'Give the service one, or wait for a log line')
  if (ready.http) return { kind: 'http', path: ready.http }
  if (ready.log) return { kind: 'log', pattern: ready.log }
  if (ready.command) return { kind: 'command', command: ready.command }
  if (ready.event) return { kind: 'event', event: ready.event }
  if (ready.exit === 0) return { kind: 'exit' }
  return { kind: port === 'none' ? 'started' : 'port' }
}
