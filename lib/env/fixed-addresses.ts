import { namesUsedBy } from '../config/expand.ts'
import type { EnvTemplate, Project } from '../config/project.ts'
import { computedForNowhere } from './no-stack.ts'

/** A variable that names the same server in every worktree. */
export interface FixedAddress {
  name: string
  /** The host and port alone, since the rest of the value may be a secret. */
  address: string
}

const LOOPBACK = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])$/
const HOST_WORDS = ['HOST', 'HOSTNAME', 'HOST_NAME', 'SERVER', 'ADDRESS', 'ADDR', 'IP', 'ENDPOINT']
const WITH_PORT = /(?<![\w.-])(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):\d{2,5}(?![\w@])/

/** The fixed addresses among an env file's variables, less those that harness or the config sets anyway. */
export function fixedInFile(project: Project, variables: EnvTemplate): FixedAddress[] {
  const fixed = fixedVariables(variables)
  if (fixed.length === 0) return []
  const managed = managedNames(project)
  return fixed.filter(({ name }) => !managed.has(name))
}

/** `usualHost` is for a port that no variable gives a host for. Without it, such a port is no address. */
export function fixedVariables(variables: EnvTemplate, usualHost?: string): FixedAddress[] {
  return Object.entries(variables).flatMap(([name, value]) => {
    if (!value) return []
    const host = name.endsWith('PORT') && /^\d+$/.test(value) && (hostFor(name, variables) ?? usualHost)
    const address = host && LOOPBACK.test(host) ? `${host}:${value}` : (addressIn(value) ?? onDefaultPort(value))
    return address ? [{ name, address }] : []
  })
}

function hostFor(portName: string, variables: EnvTemplate): string | null | undefined {
  return HOST_WORDS.map((word) => variables[portName.replace(/PORT$/, word)]).find(Boolean)
}

/** The first loopback host with a port number, such as `localhost:3000`. */
export function addressIn(text: string): string | undefined {
  return WITH_PORT.exec(text)?.[0]
}

/** As in `redis://localhost`. A bare `http://localhost` is mostly a prefix, to which the app adds its port. */
function onDefaultPort(value: string): string | undefined {
  if (value.startsWith('http') || !URL.canParse(value)) return undefined
  const { hostname } = new URL(value)
  return LOOPBACK.test(hostname) ? hostname : undefined
}

/** The variables that harness or the config sets, for at least one service. */
export function managedNames(project: Project): Set<string> {
  const { services, databases, env } = project
  const computed = computedForNowhere(project)
  return new Set([
    'PORT',
    ...[computed, env, ...services.map((service) => service.env)].flatMap((layer) => Object.keys(layer)),
    // The server that a database's `url` names is shared on purpose.
    ...databases.flatMap(({ url }) => namesUsedBy(url)),
  ])
}
