import { HarnessError } from '../errors/error.ts'
import type { Variables } from '../process/shell.ts'
import type { EnvTemplate } from './project.ts'
import { suggest } from './spelling.ts'

const REFERENCE = /\$(\$?)\{([^{}]*)\}/g

/** No system passes a longer variable to a program. */
const MAX_LENGTH = 128 * 1024

/** Replaces each `${NAME}`; `$${NAME}` stays as `${NAME}`. Values are never expanded again. `key` is for errors. */
export function expand(key: string, template: string, variables: Variables): string {
  return substitute(template, (name) => valueOf(key, name, variables))
}

/** Lays `env` over `below`. Values may use each other in any order; `PATH: bin:${PATH}` extends `below`'s. */
export function applyEnv(key: string, env: EnvTemplate, below: Variables): Variables {
  const done = new Map<string, string>()
  const resolve = (name: string, path: string[]): string => {
    const user = `${key}.${path.at(-1)}`
    const template = Object.hasOwn(env, name) ? env[name] : undefined
    if (typeof template !== 'string' || name === path.at(-1)) return valueOf(user, name, below)
    if (path.includes(name))
      throw envError(`${user} makes a cycle: ${[...path, name].join(' → ')}`, 'Spell one of them out')
    const value = done.get(name) ?? substitute(template, (inner) => resolve(inner, [...path, name]))
    if (value.length > MAX_LENGTH)
      throw envError(`${key}.${name} is over 128 KB`, 'Keep it in a file, and pass the path')
    done.set(name, value)
    return value
  }
  const variables = { ...below }
  for (const [name, template] of Object.entries(env)) {
    if (template === null) delete variables[name]
    else variables[name] = resolve(name, [])
  }
  return variables
}

/** `env` without the values that use, directly or through others, a name that has no value yet. */
export function withoutUsesOf(env: EnvTemplate, isPending: (name: string) => boolean): EnvTemplate {
  const usesPending = (template: string | null): boolean =>
    [...(template ?? '').matchAll(REFERENCE)].some(([, escaped, name = '']) => !escaped && isPending(name))
  const dropped = new Set(Object.keys(env).filter((name) => usesPending(env[name] ?? null)))
  if (dropped.size === 0) return env
  const rest = Object.fromEntries(Object.entries(env).filter(([name]) => !dropped.has(name)))
  return withoutUsesOf(rest, (name) => dropped.has(name))
}

/** The names in a template's `${NAME}` references. */
export function namesUsedBy(template: string | null | undefined): string[] {
  return template?.match(/(?<=\$\{)\w+/g) ?? []
}

function substitute(template: string, lookUp: (name: string) => string): string {
  return template.replace(REFERENCE, (whole, escaped, name) => (escaped ? whole.slice(1) : lookUp(name)))
}

function valueOf(key: string, name: string, variables: Variables): string {
  const value = Object.hasOwn(variables, name) ? variables[name] : undefined
  if (value !== undefined) return value
  const hint = suggest(name, Object.keys(variables), `Define it, or write $\${${name}} to keep that text`)
  throw envError(`${key} uses \${${name}}, which is not defined`, hint)
}

function envError(message: string, hint: string): HarnessError {
  return new HarnessError({ code: 'config', message, hint })
}
