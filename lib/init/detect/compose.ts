import { variablePrefix } from '../../config/names.ts'
import { engineOf } from '../../stores/choose.ts'
import { findAnyEngine, type Finding, type FoundDatabase, type FoundEngine, type FoundService } from './finding.ts'
import type { Folder } from './folder.ts'

interface Container {
  image?: string
  build?: unknown
  profiles?: string[]
  ports?: (string | number | { target?: number; published?: string | number })[]
  environment?: string[] | Record<string, unknown>
}

/** `name` is Compose's for it, and `service` the config's. */
type NamedContainer = Container & { name: string; service: string }

interface Image {
  name: RegExp
  scheme: string
  port: number
  more?: Record<string, number>
}

/** Those that are no engine's. */
const IMAGES: Image[] = [
  { name: /^mongo$/, scheme: 'mongodb', port: 27_017 },
  { name: /^rabbitmq$/, scheme: 'amqp', port: 5672 },
  { name: /^(mailpit|mailhog)$/, scheme: 'smtp', port: 1025, more: { ui: 8025 } },
  { name: /^(mailcatcher|maildev)$/, scheme: 'smtp', port: 1025, more: { ui: 1080 } },
  { name: /^minio$/, scheme: 'http', port: 9000, more: { console: 9001 } },
]

/** In Compose's own order of preference. */
const FILES = ['compose.yaml', 'compose.yml', 'docker-compose.yml', 'docker-compose.yaml']

/** The Compose file's services. Those that it builds are the app itself, left out if that runs on the host. */
export function compose(folder: Folder, runsOnHost: boolean, databases: string[]): Finding | undefined {
  const file = folder.find(...FILES)
  if (!file) return undefined
  const [base, override] = [file, file.replace('.y', '.override.y')].map(
    (name) => folder.data<{ services: Record<string, Container> }>(name).services,
  )
  const containers = Object.keys({ ...base, ...override })
    .map((name) => ({ ...base?.[name], ...override?.[name], name, service: serviceName(name, databases) }))
    .filter(({ build, profiles }) => !profiles?.length && !(build && runsOnHost))
  if (containers.length === 0) return undefined
  const servers = runsOnHost ? containers.flatMap((container) => databaseOf(container) ?? []) : []
  return {
    guess: `${containers.map(({ name }) => name).join(', ')}, from ${file}`,
    services: containers.map(serviceOf),
    database: servers.find((server) => !engineOf(server).signs.isSecondary),
    servers,
  }
}

function serviceOf(container: NamedContainer): FoundService {
  const image = imageOf(container)
  const published = publishedPorts(container)
  const [first, ...others] = published.keys()
  const containerPort = image?.port ?? first
  const ports = image ? image.more : Object.fromEntries(others.map((port) => [`p${port}`, port]))
  const inside = Object.entries({ ...(containerPort && { '': containerPort }), ...ports })
  return {
    names: [container.service],
    config: {
      compose: container.name,
      containerPort,
      ports: inside.length > 1 ? ports : undefined,
      scheme: image?.scheme === 'http' ? undefined : image?.scheme,
    },
    usualPorts: Object.fromEntries(inside.map(([key, port]) => [key, published.get(port) ?? port])),
  }
}

/** A service can't have a database's name. */
function serviceName(name: string, databases: string[]): string {
  return name === 'database' ? 'db' : databases.includes(name) ? `${name}-server` : name
}

function imageOf(container: Container): Image | undefined {
  const { engine, image } = engineIn(container) ?? {}
  return engine && image ? { ...image, scheme: engine } : IMAGES.find(({ name }) => name.test(imageName(container)))
}

function engineIn(container: Container): FoundEngine | undefined {
  return findAnyEngine(({ image }) => image?.name.test(imageName(container)))
}

function imageName({ image }: Container): string {
  return /([^/:@]+)(?:[:@][^/]*)?$/.exec(withDefaults(image ?? ''))?.[1] ?? ''
}

/** Each port inside the container, with the host's where that is fixed. */
function publishedPorts({ ports = [] }: Container): Map<number, number | undefined> {
  const pairs = ports.map((port) =>
    typeof port === 'object' ? [port.target, port.published] : withDefaults(String(port)).split(':').toReversed(),
  )
  const numbers = pairs.map((pair) => pair.map((port) => parseInt(String(port)) || undefined))
  return new Map(numbers.flatMap(([inside, outside]) => (inside ? [[inside, outside]] : [])))
}

function databaseOf(container: NamedContainer): FoundDatabase | undefined {
  const { engine, image } = engineIn(container) ?? {}
  if (!engine || !image) return undefined
  const { environment = {} } = container
  const lines = Array.isArray(environment) ? environment : Object.entries(environment).map((entry) => entry.join('='))
  const setting = (key: string): string | undefined => {
    const value = lines.find((line) => line.startsWith(`${key}=`))?.slice(key.length + 1)
    const text = value && withDefaults(value)
    return text?.includes('$')
      ? text.replace(/\$\{?(\w+)(?::?\?[^}]*)?\}?/g, '$${$1}')
      : text && encodeURIComponent(text)
  }
  const name = container.service
  return { engine, server: { url: image.url(`127.0.0.1:\${${variablePrefix(name)}_PORT}`, setting), needs: [name] } }
}

/** `${TAG:-16}` is `16`. */
function withDefaults(text: string): string {
  return text.replace(/\$\{\w+:?-([^}]*)\}/g, '$1')
}
