import { expandReferences } from '../config/env-text.ts'
import { expand } from '../config/expand.ts'
import { urlVariableOf } from '../config/names.ts'
import type { Project } from '../config/project.ts'
import { fixedVariables } from '../env/fixed-addresses.ts'
import { ownVariables } from '../env/variables.ts'
import { unless } from '../errors/expected.ts'
import type { Variables } from '../process/shell.ts'
import { serverOn, usualPortOf, variableForOwn } from './servers.ts'

/** What the config means a process to make of a loopback port. */
export type Purpose =
  | { kind: 'shared' | 'unknown' }
  /** The stack has its own in place of this. `instead` is the variable that leads to that. */
  | { kind: 'replaced'; what: string; instead: string }
  /** A database or queue that the config leaves to all worktrees, without saying so. */
  | { kind: 'unlisted'; what: string }

/** These hold the text of a command, and no program takes an address from them. */
const QUOTES_COMMAND = /^(HARNESS_TEST_TRAIL|npm_lifecycle_script|npm_package_scripts_\w+)$/

/** `env` is the process's whole environment. */
export function purposeOf(port: number, project: Project, env: Variables): Purpose {
  const leading = namesLeadingTo(port, env)
  if (project.shared.includes(port) || isUrlServer(port, project, leading)) return { kind: 'shared' }
  const server = serverOn(port)
  const own = ownVariables(env)
  // A CI job's own variables name its service containers, which no other checkout uses.
  const isChosen = leading.some((name) => isConfigured(name, project) || (env.CI && !(name in own)))
  // Only a service's own port takes the place of an env file's `PORT`.
  const isReplaced = (name: string): boolean =>
    name === 'PORT' ? project.services.some((service) => service.port !== 'none') : name in own || !(name in env)
  const overridden = namesLeadingTo(port, asWritten(project)).find(
    (name) => !leading.includes(name) && isReplaced(name),
  )
  if (overridden && !isChosen)
    return { kind: 'replaced', what: `the env file's address for ${overridden}`, instead: overridden }
  if (!server) return { kind: 'unknown' }
  const what = `the usual port of ${server.name}`
  const instead = isChosen ? undefined : variableForOwn(project, server)
  return instead ? { kind: 'replaced', what, instead } : { kind: 'unlisted', what }
}

export function namesLeadingTo(port: number, variables: Variables): string[] {
  return fixedVariables(variables, 'localhost').flatMap(({ name, address }) => {
    if (QUOTES_COMMAND.test(name)) return []
    const stated = /:(\d+)$/.exec(address)?.[1]
    return (stated ? Number(stated) : usualPortOf(variables[name] ?? '')) === port ? name : []
  })
}

/** The env files' values as an app that loads them by itself has them. */
function asWritten({ fileVariables, fileTemplates = [] }: Project): Variables {
  const expanded = fileTemplates.map((name) => [
    name,
    expandReferences(fileVariables[name] ?? '', (used) => fileVariables[used]),
  ])
  return { ...fileVariables, ...Object.fromEntries(expanded) }
}

function isConfigured(name: string, project: Project): boolean {
  return [project, ...project.services, project.test, ...Object.values(project.suites)].some((part) => part?.env[name])
}

/** A process with no stack has no `DATABASE_URL` to tell by. */
function isUrlServer(port: number, project: Project, leading: string[]): boolean {
  return project.databases.some((database) => {
    const { url: template, needs } = database
    if (!template || needs.length > 0) return false
    const url = unless(['config'], () => expand('', template, { ...asWritten(project), ...(process.env as Variables) }))
    return leading.includes(urlVariableOf(database)) || namesLeadingTo(port, { url: url ?? '' }).length > 0
  })
}
