import { parse } from 'dotenv'
import { variablePrefix } from '../../config/names.ts'
import type { Config } from '../../config/schema.ts'
import { engineOf } from '../../stores/choose.ts'
import { engineCalled, type Finding, type FoundDatabase } from './finding.ts'
import type { Folder } from './folder.ts'

const EXAMPLES = ['.env.example', '.env.sample', '.env.template']
const LOOPBACK = String.raw`(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])`
const ADDRESS = new RegExp(String.raw`^(\w+):\/\/${LOOPBACK}:(\d+)([\w/-]*)$`)
const ANY_ADDRESS = new RegExp(String.raw`${LOOPBACK}:\d`)
const LOCAL_SCHEME = new RegExp(String.raw`^(\w+)(?:\+\w+)?:\/\/(?:.*@)?${LOOPBACK}\b`)
/** Variables that end up in a browser, or are compared with its origin. */
const FOR_BROWSERS = /PUBLIC|^VITE_|^REACT_APP_|ORIGIN|CORS|CALLBACK|REDIRECT|AUTH|^(APP|SITE|BASE|FRONTEND|CLIENT)_/

/** How a variable's name ends, after a prefix such as `DB_`, for each part of a server's address. */
const PARTS = {
  host: 'HOST|SERVER',
  port: 'PORT',
  user: 'USER(NAME)?',
  password: 'PASS(WORD)?',
  database: 'DB|NAME|DATABASE',
}

/** A port that used to be fixed, and the service and name in `ports` that it belongs to now. */
export type UsualPorts = Map<number, [service: string, port: string]>

export function envExample(folder: Folder): Finding | undefined {
  const example = folder.find(...EXAMPLES)
  const engine = localEngineOf(variablesOf(folder).DATABASE_URL ?? '')
  const database = engine && { engine }
  if (!example || folder.find('.env.local')) return { database }
  return {
    guess: `A missing .env starts as a copy of ${example}`,
    setup: [{ run: `test -e .env || cp ${example} .env`, inputs: [] }],
    makes: ['.env'],
    database,
  }
}

/**
 * The files for `envFile`. They are left to the framework where it does more with them than harness, whose values would
 * outrank its own: a file for each environment, or references, which it may expand in its own way.
 */
export function envFilesOf(folder: Folder, database: Config['database']): string[] {
  const expands = Object.entries(variablesOf(folder)).some(
    ([name, value]) => name !== 'DATABASE_URL' && value.includes('${'),
  )
  const needed = /\$\{.*@/.test(database?.url ?? '')
  if (!needed && (expands || folder.glob('.env.{development,test}*').length > 0)) return []
  return ['.env', '.env.local'].filter((file) => folder.find(file, ...(file === '.env' ? EXAMPLES : [])))
}

/** Replaces the fixed addresses in a folder's env files with the stack's, and lists those that it can't trace. It skips the names that are `set` already. */
export function traceAddresses(
  folder: Folder,
  ports: UsualPorts,
  database: FoundDatabase | undefined,
  set: string[],
): Finding {
  const env: Record<string, string> = {}
  const untraced: string[] = []
  for (const [name, value] of Object.entries(variablesOf(folder))) {
    const traced = (database && inDatabase(name, value, database)) || inService(name, value, ports)
    if (name === 'PORT' || set.includes(name) || traced === `\${${name}}` || (database && name === 'DATABASE_URL'))
      continue
    if (traced) env[name] = traced
    else if (ANY_ADDRESS.test(value)) untraced.push(name)
  }
  const todo = `Set ${untraced.join(', ')} under env, to the right service's \${NAME_URL}: a fixed address reaches another worktree`
  return { env, todo: untraced.length > 0 ? [todo] : [] }
}

/** The scheme of a URL that leads to this machine. */
export function localScheme(url: string): string | undefined {
  return LOCAL_SCHEME.exec(url)?.[1]
}

/** The engine of the server on this machine that a URL leads to. */
function localEngineOf(url: string): FoundDatabase['engine'] | undefined {
  const { engine, parts } = engineCalled(localScheme(url)) ?? {}
  return parts && engine
}

function inDatabase(name: string, value: string, { engine }: FoundDatabase): string | undefined {
  if (localEngineOf(value) === engine) return '${DATABASE_URL}'
  const isFor = (part: string): boolean =>
    new RegExp(`^(${engine.toUpperCase()}|DB|DATABASE)_(${PARTS[part as keyof typeof PARTS]})$`).test(name)
  const variable = Object.entries(engineOf({ engine }).signs.parts ?? {}).find(([part]) => isFor(part))?.[1]
  return variable && `\${${variable}}`
}

/** An address with a login or a query is never traced, since the config is committed and the env file is not. */
function inService(name: string, value: string, ports: UsualPorts): string | undefined {
  const [, scheme, port = name.endsWith('_PORT') ? value : '', path] = ADDRESS.exec(value) ?? []
  const [service, extra] = ports.get(Number(port)) ?? []
  if (!service) return undefined
  const prefix = variablePrefix(service, ...(extra ? [extra] : []))
  if (!scheme) return `\${${prefix}_PORT}`
  if (extra || scheme !== 'http') return `${scheme}://127.0.0.1:\${${prefix}_PORT}${path}`
  return `\${${prefix}_${FOR_BROWSERS.test(name) ? 'BROWSER_URL' : 'URL'}}${path}`
}

export function variablesOf(folder: Folder): Record<string, string> {
  return parse(folder.text(...EXAMPLES, '.env', '.env.development', '.env.local'))
}
