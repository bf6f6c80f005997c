import { join } from 'node:path'
import { namesUsedBy } from '../config/expand.ts'
import type { EnvTemplate, Project } from '../config/project.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { silent, type Progress } from '../errors/progress.ts'
import { readRecord, UNREADABLE, writeRecord } from '../home/records.ts'
import { worktreeDir } from '../ownership/folders.ts'
import { databaseVariablesOf } from '../stores/choose.ts'
import { stackVariables } from './variables.ts'

/** A variable that names the same server in every worktree. */
export interface FixedAddress {
  name: string
  /** The host and port alone, since the rest of the value may be a secret. */
  address: string
}

const LOOPBACK = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])$/
const WITH_PORT = /(?<![\w.-])(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]):\d{2,5}(?![\w@])/

/** Says once for each worktree which `envFile` variables would lead its app to another stack. */
export function mentionFixedAddresses(project: Project, progress: Progress): void {
  const fixed = progress === silent ? [] : fixedInFile(project, project.fileVariables)
  if (fixed.length === 0) return
  const file = join(worktreeDir(project.worktree), 'mentioned.json')
  const known = unless(UNREADABLE, () => readRecord<{ names: string[] }>(file, ['names']))?.names ?? []
  const fresh = fixed.filter(({ name }) => !known.includes(name))
  if (fresh.length === 0) return
  // The folder is there from the first `up`. Making it for a test run would leave something that nothing sweeps.
  unless(MISSING, () => {
    writeRecord(file, { names: fixed.map(({ name }) => name) })
    const listed = fresh.slice(0, 3).map(({ name, address }) => `${name} (${address})`)
    const more = fresh.length > listed.length ? ` and ${fresh.length - listed.length} more` : ''
    progress.notice(
      `envFile gives every worktree the same address in ${listed.join(', ')}${more}. For the fix, run harness doctor`,
    )
  })
}

/** The fixed addresses among an env file's variables, less those that harness or the config sets anyway. */
export function fixedInFile(project: Project, variables: EnvTemplate): FixedAddress[] {
  const fixed = fixedVariables(variables)
  if (fixed.length === 0) return []
  const managed = managedNames(project)
  return fixed.filter(({ name }) => !managed.has(name))
}

export function fixedVariables(variables: EnvTemplate): FixedAddress[] {
  return Object.entries(variables).flatMap(([name, value]) => {
    if (!value) return []
    const host = name.endsWith('PORT') && /^\d+$/.test(value) && variables[name.replace(/PORT$/, 'HOST')]
    const address = host && LOOPBACK.test(host) ? `${host}:${value}` : (addressIn(value) ?? onDefaultPort(value))
    return address ? [{ name, address }] : []
  })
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

function managedNames(project: Project): Set<string> {
  const { services, database, env } = project
  const { computed } = stackVariables({
    kind: 'temporary',
    dir: '',
    project,
    secret: '',
    storeVariables: {},
    numbers: {},
    host: '',
  })
  return new Set([
    'PORT',
    ...[computed, env, ...services.map((service) => service.env)].flatMap((layer) => Object.keys(layer)),
    ...databaseVariablesOf(project),
    // The server that `database.url` names is shared on purpose.
    ...namesUsedBy(database?.url),
  ])
}
