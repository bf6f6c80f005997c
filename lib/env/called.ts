import { statSync } from 'node:fs'
import { basename, join, relative, resolve } from 'node:path'
import { textIfReadable } from '../config/env-files.ts'
import { scriptsCalledBy, type PackageScript } from '../config/package-scripts.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { simpleCommands } from '../process/shell-text.ts'
import type { Command } from './commands.ts'
import { programsIn, type Load } from './loaders.ts'
import { makeRun } from './makefiles.ts'
import { workspaceCalls } from './workspaces.ts'

/** A command, or something that it runs. A Makefile has no text, only the env files that it includes. */
export interface Called extends Command {
  loads?: Load[]
}

/** A script that picks among tasks, or saves the environment to restore it, can't be judged without running it. */
const TOO_CLEVER = /^\s*case |\(\) *\{|\b(?:export|declare) -p/m

/** These commands, and then each package script, shell script and line of a Makefile that they lead to. */
export function withCalled(root: string, chain: Command[]): Called[] {
  const keyOf = ({ where, cwd, text }: Command): string => [where, cwd, text].join('\0')
  const all = new Map<string, Called>(chain.map((command) => [keyOf(command), command]))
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

function calledBy(root: string, command: Command): Called[] {
  const programs = programsIn(command.text, command.cwd)
  const inWorkspace = programs.flatMap(({ words, cwd }) => workspaceCalls(root, cwd, words))
  const scripts = [
    ...scriptsCalledBy(root, command.text, command.cwd),
    ...inWorkspace.flatMap(({ member, script }) =>
      scriptsCalledBy(root, `npm run ${script}`, relative(root, member.folder) || '.'),
    ),
  ]
  return [
    ...scripts.map((script) => scriptCommand(command, script)),
    ...shellScriptsOf(root, command),
    ...programs.flatMap(({ program, args, cwd }) =>
      /^g?make$/.test(basename(program)) ? makefileParts(root, { ...command, cwd }, args) : [],
    ),
  ]
}

function makefileParts(root: string, command: Command, args: string[]): Called[] {
  const run = makeRun(root, command.cwd, args)
  if (!run) return []
  const { file, cwd, included, lines } = run
  const fix = 'remove that include, and list the file under envFile in the config. Or run make with -e'
  const loads = included.length > 0 ? [{ loader: 'include', files: included, fix }] : []
  return [
    // What make is given as `NAME=$NAME` beats the file, so those words stand for the Makefile's text.
    ...loads.map((load) => ({ ...command, where: file, text: `: ${args.join(' ')}`, loads: [load] })),
    ...lines.map(({ target, text }) => ({ ...command, where: `the ${target} target in ${file}`, text, cwd })),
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
