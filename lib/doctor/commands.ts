import type { Project, Suite } from '../config/project.ts'
import { chainOf, commandOf, serviceCommands, type Command } from '../env/commands.ts'
import { unless } from '../errors/expected.ts'
import { storesFor } from '../stores/choose.ts'
import { resolveSteps, type Step } from '../stores/steps/step.ts'

export function configuredCommands(project: Project): Command[] {
  return [
    ...project.setup.map(({ run }) => commandOf(project, 'setup', run)),
    ...serviceCommands(project),
    ...stepsOf(project).flatMap(({ where, kind, name }) => (kind === 'command' ? commandOf(project, where, name) : [])),
    ...suitesOf(project).flatMap(([where, { run, env }]) => (run ? commandOf(project, where, run, env) : [])),
  ]
}

/** Each command that harness would run, followed by the scripts behind it. Without a test command, that is `npm test`. */
export function commandChains(project: Project): Command[][] {
  const fallback = project.test?.run ? [] : [commandOf(project, 'test', 'npm test', project.test?.env)]
  return [...configuredCommands(project), ...fallback].map((command) => chainOf(project, command))
}

/** The migration and seed steps. One whose file is missing is left out, since `setup` may write it. */
export function stepsOf(project: Project): (Step & { where: string })[] {
  const lists = [
    ...project.databases.map(({ key, migrate }) => ({ where: `${key}.migrate`, texts: migrate, seed: undefined })),
    ...project.seeds.map((seed) => ({ where: `seeds.${seed.name}`, texts: seed.steps, seed })),
  ]
  return lists.flatMap(({ where, texts, seed }) =>
    texts
      .flatMap((text) => unless(['config'], () => resolveSteps(project, storesFor(project, seed), where, [text])) ?? [])
      .map((step) => ({ ...step, where })),
  )
}

export function suitesOf({ test, suites }: Project): [where: string, suite: Suite][] {
  const named = Object.entries(suites).map(([name, suite]): [string, Suite] => [`suites.${name}`, suite])
  return test ? [['test', test], ...named] : named
}
