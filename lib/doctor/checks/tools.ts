import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { execa } from 'execa'
import type { Project } from '../../config/project.ts'
import { withLocalBin } from '../../process/shell.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { mayBeDue } from '../../setup/steps.ts'
import type { Command } from '../../env/commands.ts'
import { configuredCommands, stepsOf } from '../commands.ts'
import { ok, problem, type Finding } from '../finding.ts'

interface Need extends Command {
  program: string
}

/** Captures the program that a command starts, after any `NAME=value` or `exec`, if its name is literal. */
const PROGRAM = /^\s*(?:(?:\w+=[^\s'"`()\\]*|exec) +)*([\w@+./-]+)(?:\s|$)/

export async function checkTools(project: Project): Promise<Finding[]> {
  const found = new Map([['node', `Node ${process.versions.node}`]])
  const missing: Finding[] = []
  for (const need of needsOf(project)) {
    const cwd = resolve(project.worktree.root, need.cwd)
    if (!existsSync(cwd)) {
      const message = `${need.where} runs in ${need.cwd}, which doesn't exist`
      missing.push(problem({ message, hint: 'Correct its cwd' }))
      continue
    }
    const path = await lookUp(need.program, project.worktree.root, cwd)
    if (!path) missing.push(notFound(project, need))
    else if (path.includes('/') && !found.has(need.program)) found.set(need.program, need.program)
  }
  return [ok(`Found ${[...found.values()].join(', ')}`), ...missing]
}

/** The program that each command begins with, once for each folder. */
function needsOf(project: Project): Need[] {
  const script = stepsOf(project).find(({ kind }) => kind === 'script')
  const commands: Command[] = [
    ...(project.worktree.git ? [{ where: 'harness', text: 'git', cwd: '.', env: {} }] : []),
    // Scripts get zx's `$`, which quotes for bash.
    ...(script ? [{ where: script.where, text: 'bash', cwd: '.', env: {} }] : []),
    ...configuredCommands(project),
  ]
  const needs = new Map<string, Need>()
  for (const command of commands) {
    const [lead = '', program] = PROGRAM.exec(command.text) ?? []
    const ownPath = 'PATH' in command.env || /\bPATH=/.test(lead)
    const key = `${command.cwd}\0${program}`
    if (program && !ownPath && !needs.has(key)) needs.set(key, { ...command, program })
  }
  return [...needs.values()]
}

/** Asks the shell that would run it. The answer is a path, the name of a built-in, or empty. */
async function lookUp(program: string, root: string, cwd: string): Promise<string> {
  const env = withLocalBin(inheritedVariables(), root, cwd)
  const ask = `${program.includes('/') ? 'test -x "$1" && ' : ''}command -v -- "$1"`
  return (await execa('/bin/sh', ['-c', ask, 'sh', program], { cwd, env, extendEnv: false, reject: false })).stdout
}

function notFound(project: Project, { where, text, program }: Need): Finding {
  const comesLater = where !== 'harness' && text !== project.setup[0]?.run
  if (comesLater && mayBeDue(project)) return ok(`${program} isn't there yet, and setup may install it`)
  return program.includes('/')
    ? problem({
        message: `${where} needs ${program}, which is missing or not executable`,
        hint: `Correct the path, or run chmod +x ${program}`,
      })
    : problem({
        message: `${where} needs ${program}, which is neither on PATH nor in node_modules/.bin`,
        hint: 'Install it. To have each new worktree install its own, add a setup command, such as setup: npm ci',
      })
}
