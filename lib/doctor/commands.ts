import { join } from 'node:path'
import { scriptsBehind } from '../config/package-scripts.ts'
import type { EnvTemplate, Project, Service, Suite } from '../config/project.ts'
import { unless } from '../errors/expected.ts'
import { engineOf } from '../stores/choose.ts'
import { resolveSteps, type Step } from '../stores/steps/step.ts'

/** A shell command that the config runs. */
export interface Command {
  /** Such as `services.api.run`, or `the dev script in package.json`. */
  where: string
  text: string
  /** From the root of the worktree. */
  cwd: string
  /** The config's variables for it. */
  env: EnvTemplate
  service?: Service
}

export function configuredCommands(project: Project): Command[] {
  const command = (where: string, text: string, env?: EnvTemplate): Command => ({
    where,
    text,
    cwd: '.',
    env: { ...project.env, ...env },
  })
  return [
    ...project.setup.map(({ run }) => command('setup', run)),
    ...project.services.flatMap((service) =>
      service.kind === 'command'
        ? { ...command(`services.${service.name}`, service.run, service.env), cwd: service.cwd, service }
        : [],
    ),
    ...stepsOf(project).flatMap(({ where, kind, name }) => (kind === 'command' ? command(where, name) : [])),
    ...suitesOf(project).flatMap(([where, { run, env }]) => (run ? command(where, run, env) : [])),
  ]
}

/** Each command that harness would run, followed by the scripts behind it. Without a test command, that is `npm test`. */
export function commandChains(project: Project): Command[][] {
  const fallback = { where: 'test', text: 'npm test', cwd: '.', env: { ...project.env, ...project.test?.env } }
  return [...configuredCommands(project), ...(project.test?.run ? [] : [fallback])].map((command) => [
    command,
    ...scriptsBehind(project.worktree.root, command.text, command.cwd).map(({ name, text, cwd }) => {
      return { ...command, where: `the ${name} script in ${join(cwd, 'package.json')}`, text, cwd }
    }),
  ])
}

/** The migration and seed steps. One whose file is missing is left out, since `setup` may write it. */
export function stepsOf(project: Project): (Step & { where: string })[] {
  const { files } = project.database ? engineOf(project.database) : { files: { sql: false } }
  const lists = [
    { where: 'database.migrate', texts: project.database?.migrate ?? [] },
    ...project.seeds.map(({ name, steps }) => ({ where: `seeds.${name}`, texts: steps })),
  ]
  return lists.flatMap(({ where, texts }) =>
    texts
      .flatMap((text) => unless(['config'], () => resolveSteps(project, files, where, [text])) ?? [])
      .map((step) => ({ ...step, where })),
  )
}

export function suitesOf({ test, suites }: Project): [where: string, suite: Suite][] {
  const named = Object.entries(suites).map(([name, suite]): [string, Suite] => [`suites.${name}`, suite])
  return test ? [['test', test], ...named] : named
}
