import { statSync } from 'node:fs'
import { basename, join, relative, resolve } from 'node:path'
import { textIfReadable } from '../config/env-files.ts'
import { scriptsCalledBy, type PackageScript } from '../config/package-scripts.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { simpleCommands } from '../process/shell-text.ts'
import type { Command } from './commands.ts'
import { programsIn, type Invocation, type Load } from './loaders.ts'
import { makeRun } from './makefiles.ts'
import { workspaceCalls } from './workspaces.ts'

/** A command, or something that it runs. A Makefile has no text, only the env files that it includes. */
export interface Called extends Command {
  loads?: Load[]
  /** The arguments that a make above it hands down. */
  makeFlags?: string[]
}

/** A script that picks among tasks, or saves the environment to restore it, can't be judged without running it. */
const TOO_CLEVER = /^\s*case |\(\) *\{|\b(?:export|declare) -p/m

/** The command, and then each package script, shell script and line of a Makefile that it leads to. */
export function withCalled(root: string, first: Command): Called[] {
  const keyOf = ({ where, cwd, text }: Command): string => [where, cwd, text].join('\0')
  const all = new Map<string, Called>([[keyOf(first), first]])
  for (const { loads: _, ...command } of all.values()) {
    for (const called of calledBy(root, command)) {
      // A command that calls itself one folder further down each time must not be followed for ever.
      if (!all.has(keyOf(called)) && all.size < 1000) all.set(keyOf(called), called)
    }
  }
  return [...all.values()]
}

export function scriptCommand(command: Command, { name, text, cwd }: PackageScript): Command {
  return { ...command, where: `the ${name} script in ${join(cwd, 'package.json')}`, text, cwd }
}

function calledBy(root: string, command: Called): Called[] {
  const programs = programsIn(command.text, command.cwd).filter(({ program }) => !/^(echo|printf|:)$/.test(program))
  // A `cd` to a variable mostly leads to where the script already is.
  const scripts = programs.flatMap(({ words, cwd }) => scriptsOf(root, words, cwd.includes('$') ? command.cwd : cwd))
  return [
    ...scripts.map((script) => scriptCommand(command, script)),
    ...shellScriptsOf(root, command),
    ...programs.flatMap((one) => (/^g?make$/.test(basename(one.program)) ? makefileParts(root, command, one) : [])),
  ]
}

/** The package scripts that one simple command runs. */
function scriptsOf(root: string, words: string[], cwd: string): PackageScript[] {
  const { start, calls = [] } = workspaceCalls(root, cwd, words) ?? {}
  const line = words.slice(0, start).join(' ')
  // `npm run dev -- --filter web` narrows the `turbo dev` in that script.
  const filters = line.match(/ (?:-F|--filter)[ =]\S+/g)?.join('') ?? ''
  return [
    ...scriptsCalledBy(root, line, cwd).map((script) => ({ ...script, text: script.text + filters })),
    ...calls.flatMap(({ member, script }) =>
      scriptsCalledBy(root, `npm run ${script}`, relative(root, member.folder) || '.'),
    ),
  ]
}

function makefileParts(root: string, command: Called, make: Invocation): Called[] {
  const args = [...(command.makeFlags ?? []), ...make.args]
  const env = [...Object.entries(command.env), ...make.before.map((word) => word.split(/=(.*)/, 2))]
  const run = makeRun(
    root,
    make.cwd,
    args,
    env.map(([name = '', value]) => [name, value ?? '']),
  )
  if (!run) return []
  const { file, cwd, included, flags, lines } = run
  const fix = 'remove that include, and list the file under envFile in the config'
  const loads = included.length > 0 ? [{ loader: 'include', files: included, fix }] : []
  return [
    // What make is given as `NAME=$NAME` beats the file, so those words stand for the Makefile's text.
    ...loads.map((load) => ({ ...command, where: file, text: `: ${args.join(' ')}`, loads: [load] })),
    ...lines.map(({ target, text }) => ({
      ...command,
      where: `the ${target} target in ${file}`,
      text,
      cwd,
      makeFlags: flags,
    })),
  ]
}

/** The worktree's own shell scripts that a command starts, such as `bin/dev`. */
function shellScriptsOf(root: string, command: Command): Command[] {
  if (!command.text.includes('/') && !command.text.includes('sh')) return []
  return simpleCommands(command.text).flatMap(({ words }) => {
    const path = words.find((word) => !/^(\w+=|-|(exec|(ba|z)?sh)$)/.test(word)) ?? ''
    if (!/^(?!\/)(.*\/[\w-]+|.*\.(ba)?sh)$/.test(path) || path.includes('node_modules')) return []
    const file = join(command.cwd, path)
    const text = shellText(resolve(root, file))
    return text && !TOO_CLEVER.test(text) ? { ...command, where: file, text } : []
  })
}

function shellText(path: string): string {
  // A compiled program may have such a name too, and be large.
  const isSmall = (unless(MISSING, () => statSync(path, { throwIfNoEntry: false }))?.size ?? Infinity) < 64 * 1024
  const text = isSmall ? textIfReadable(path) : ''
  return path.endsWith('sh') || /^#!.*sh\b/.test(text) ? text : ''
}
