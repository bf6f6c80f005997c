import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { requireKnown } from '../config/choose.ts'
import { suiteOf } from '../config/load.ts'
import { packageScripts } from '../config/package-scripts.ts'
import type { Project, Suite } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import { quote } from '../process/shell.ts'

const LOCKFILES = { 'pnpm-lock.yaml': 'pnpm', 'yarn.lock': 'yarn', 'bun.lock': 'bun run', 'bun.lockb': 'bun run' }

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
