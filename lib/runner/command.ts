import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { requireKnown } from '../config/choose.ts'
import { suiteOf } from '../config/load.ts'
import { packageScripts } from '../config/package-scripts.ts'
import type { Project, Suite } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import { simpleCommands, type SimpleCommand } from '../process/shell-text.ts'
import { quote, type Variables } from '../process/shell.ts'

/** A test command, as it will be started. */
export interface Invocation {
  command: string
  cwd: string
  env: Variables
}

const LOCKFILES = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun run', 'bun.lockb': 'bun run' }
/** What may stand before a program: variables, and the tools that only find or wrap it. */
const WRAPPERS =
  /^(?:(?:\w+=(?:'[^']*'|"[^"]*"|\S*)|-\S+|(?:\S*\/)?(?:npx|bunx|exec|env|time|c8|nyc|cross-env|php|python[\d.]*|coverage run|(?:pnpm|yarn|bundle|uv|poetry|pipenv)(?: exec| run)?))\s+)*(?:[^\s=]*\/)?/

/** The named suite or the default one, and its place in the config. */
export function chooseSuite(project: Project, name: string | undefined): { key: string; suite: Suite } {
  if (name !== undefined) requireKnown('suite', [name], Object.keys(project.suites))
  const suite = (name === undefined ? project.test : project.suites[name]) ?? suiteOf({})
  return { key: name === undefined ? 'test' : `suites.${name}`, suite }
}

/** The command that runs package.json's test script. */
export function testScriptCommand(root: string): string {
  if (!packageScripts(root).test) {
    throw new HarnessError({
      code: 'config',
      message: 'There is no test command: the config has no test, and package.json has no test script',
      hint: `Add test to harness.config.yaml, or run harness test --run 'COMMAND'`,
    })
  }
  const [, manager = 'npm'] = Object.entries(LOCKFILES).find(([file]) => existsSync(join(root, file))) ?? []
  return `${manager} test`
}

export function withArguments(command: string, args: string[]): string {
  if (args.length === 0) return command
  // npm keeps for itself the options that come before `--`.
  const separator = /(?:^|[\s;&|])npm\s(?!.*\s--(?:\s|$))[^;&|]*$/.test(command) ? ['--'] : []
  return [command.trimEnd(), ...separator, ...args.map(quote)].join(' ')
}

export function simpleCommandsOf(command: string): string[] {
  return simpleCommands(command).map(({ text }) => text)
}

/** Whether a simple command starts the program that this pattern names. */
export function starts(simple: string, program: string): boolean {
  return new RegExp(`^(?:${program})(?:\\s|$)`).test(simple.replace(WRAPPERS, ''))
}

/** Replaces these commands of a line, which are in order. */
export function replaceCommands(line: string, commands: SimpleCommand[], replace: (text: string) => string): string {
  return commands.reduceRight((rest, { start, text }) => {
    const end = start + text.length
    return rest.slice(0, start) + replace(line.slice(start, end)) + rest.slice(end)
  }, line)
}
