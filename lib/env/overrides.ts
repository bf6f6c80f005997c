import { resolve } from 'node:path'
import { textIfReadable } from '../config/env-files.ts'
import { assignmentsIn } from '../config/env-text.ts'
import { parseJson } from '../config/json.ts'
import type { Project } from '../config/project.ts'
import type { ErrorFacts } from '../errors/error.ts'
import { unless } from '../errors/expected.ts'
import { withCalled, type Called } from './called.ts'
import type { Command } from './commands.ts'
import { loadsIn, type Load } from './loaders.ts'
import { computedForNowhere } from './no-stack.ts'
import { namesFromStack } from './variables.ts'

/** Every load has one of these, and few other commands do. */
const MAY_LOAD = /env|ENV|source|foreman|(?:^|[\s;&|("'])\.\s/

/** The places where a command, or a script behind it, lets an env file beat the stack's addresses. */
export function overridesIn(project: Project, first: Command): ErrorFacts[] {
  const { root } = project.worktree
  const all = withCalled(root, first)
  return all.flatMap((command, index) =>
    loadsOf(root, command).flatMap((load) => {
      const fromStack = namesSetFor(project, command)
      // The shell has expanded `--port $PORT` by the time that a loader runs.
      const passesPort = all.slice(0, index + Number(!load.inShell)).some(({ text }) => /\$\{?PORT\b/.test(text))
      // The command sets it again, or loads the file only if it is missing.
      const isLookedAfter = (name: string): boolean =>
        (name === 'PORT' && passesPort) ||
        new RegExp(`\\b${name}=["']?\\$|-[nz] +"?\\$\\{?${name}\\b`).test(command.text)
      return load.files.flatMap((file) => {
        const names = [...new Set(namesIn(resolve(root, file), load, fromStack))].filter((name) => !isLookedAfter(name))
        if (names.length === 0) return []
        const listed = names.slice(0, 3).join(', ') + (names.length > 3 ? ` and ${names.length - 3} more` : '')
        return {
          code: 'config',
          message: `${command.where} loads ${file} with ${load.loader}, which replaces the stack's ${listed}`,
          hint: `In ${command.where}, ${load.fix}`,
        }
      })
    }),
  )
}

/** Whether there is anything for `overridesIn` to judge, which can be told without the config. */
export function hasLoads(root: string, first: Command): boolean {
  return withCalled(root, first).some((command) => loadsOf(root, command).length > 0)
}

function loadsOf(root: string, { text, cwd, loads }: Called): Load[] {
  return loads ?? (MAY_LOAD.test(text) ? loadsIn(root, text, cwd) : [])
}

function namesSetFor(project: Project, { env, service }: Command): string[] {
  // Only some stacks have a schema, and it leads to no other server.
  const { DATABASE_SCHEMA: _, ...computed } = computedForNowhere(project)
  return namesFromStack({ computed: service && service.port !== 'none' ? { ...computed, PORT: '' } : computed, env })
}

/** Those of `fromStack` that a file sets. A value such as `${DATABASE_URL:-…}` keeps the stack's, where it is expanded. */
function namesIn(path: string, { loader, sections = [] }: Load, fromStack: string[]): string[] {
  const text = textIfReadable(path)
  if (text.trimStart().startsWith('{')) {
    const json = unless(['config'], () => parseJson<Record<string, object | undefined>>(text, path, '')) ?? {}
    const parts = sections.length > 0 ? sections.map((section) => json[section] ?? {}) : [json]
    return parts.flatMap((part) => Object.keys(part)).filter((name) => fromStack.includes(name))
  }
  const usesStack = (value: string): boolean =>
    loader !== 'env-cmd' &&
    !value.startsWith("'") &&
    (value.match(/(?<=\$\{?)\w+/g) ?? []).some((name) => fromStack.includes(name))
  const plain = loader === 'include' ? text.replace(/^([\w ]+):+=/gm, '$1=').replaceAll('$(', '${') : text
  return assignmentsIn(plain).flatMap(({ name, value }) => (fromStack.includes(name) && !usesStack(value) ? name : []))
}
