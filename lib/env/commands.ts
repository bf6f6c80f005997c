import { relative } from 'node:path'
import { databaseServicesOf, seedServicesOf, textOfStep, withNeeds } from '../config/names.ts'
import { scriptsBehind } from '../config/package-scripts.ts'
import type { EnvTemplate, Project, Seed, Service } from '../config/project.ts'
import { HarnessError, type ErrorFacts } from '../errors/error.ts'
import { quote } from '../process/shell.ts'
import { engineOf } from '../stores/choose.ts'
import type { Worktree } from '../worktree/worktree.ts'
import { scriptCommand } from './called.ts'
import { foreignPackages } from './foreign-packages.ts'
import { hasLoads, overridesIn } from './overrides.ts'

/** A shell command that the config runs. */
export interface Command {
  /** Such as `services.api`, or `the dev script in package.json`. */
  where: string
  text: string
  /** From the root of the worktree. */
  cwd: string
  /** The config's variables for it. */
  env: EnvTemplate
  service?: Service
}

/** Refuses commands that would reach past the stack, or run another checkout's code. */
export function checkCommands(project: Project, commands: Command[]): void {
  const chains = commands.map((command) => chainOf(project, command))
  refuse([...commands.flatMap((command) => overridesIn(project, command)), ...foreignPackages(project, chains)])
}

/** The same for a `setup` command, which may be about to install this worktree's packages. */
export function checkSetupCommand(project: Project, text: string): void {
  refuse(overridesIn(project, commandOf(project, 'setup', text)))
}

/** The same for the command of `exec`, which may be anything. Few need the config, so it is loaded only for those. */
export async function checkOwnCommand(
  worktree: Worktree,
  words: string[],
  load: () => Promise<Project>,
): Promise<void> {
  // An argument with spaces is a command only to a shell. To others it is a message or a pattern.
  const text = words
    .filter((word, index) => !/\s/.test(word) || /^-\w*c$/.test(words[index - 1] ?? ''))
    .map(quote)
    .join(' ')
  const command = { where: 'this command', text, cwd: relative(worktree.root, process.cwd()) || '.', env: {} }
  if (!hasLoads(worktree.root, command)) return
  const project = await load()
  refuse(overridesIn(project, { ...command, env: project.env }))
}

export function commandOf(project: Project, where: string, text: string, env?: EnvTemplate): Command {
  return { where, text, cwd: '.', env: { ...project.env, ...env } }
}

/** The commands of these services and all that they need. By default, of every service. */
export function serviceCommands(project: Project, names?: string[]): Command[] {
  const wanted = names && withNeeds(project.services, [...names, ...databaseServicesOf(project)])
  return project.services.flatMap((service) =>
    service.kind === 'command' && (wanted?.includes(service.name) ?? true)
      ? { ...commandOf(project, `services.${service.name}`, service.run, service.env), cwd: service.cwd, service }
      : [],
  )
}

/** The commands and scripts that build a seed, and those of the services that it needs. */
export function stepCommands(project: Project, seed: Seed | undefined): Command[] {
  const migrations = (seed?.migrate === false ? [] : project.databases).flatMap(({ key, migrate }) =>
    migrate.map((text) => commandOf(project, `${key}.migrate`, text)),
  )
  const steps = seed?.steps.map((step) => commandOf(project, `seeds.${seed.name}`, textOfStep(step))) ?? []
  const isFile = (text: string): boolean =>
    text.endsWith('.sql') || project.databases.some((database) => engineOf(database).files.fixture?.ending.test(text))
  const needed = seedServicesOf(project, seed).map(({ name }) => name)
  const services = needed.length > 0 ? serviceCommands(project, needed) : []
  return [...[...migrations, ...steps].filter(({ text }) => /\s/.test(text) || !isFile(text)), ...services]
}

/** A command, followed by the package scripts behind it. */
export function chainOf({ worktree }: Pick<Project, 'worktree'>, command: Command): Command[] {
  return [
    command,
    ...scriptsBehind(worktree.root, command.text, command.cwd).map((script) => scriptCommand(command, script)),
  ]
}

function refuse([fault]: ErrorFacts[]): void {
  if (fault) throw new HarnessError(fault)
}
