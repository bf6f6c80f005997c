import type { Project } from '../../config/project.ts'
import { foreignPackages } from '../../env/foreign-packages.ts'
import { overridesIn } from '../../env/overrides.ts'
import { unclearLines } from '../../env/unclear-lines.ts'
import { mayBeDue } from '../../setup/steps.ts'
import { commandChains } from '../commands.ts'
import { problem, warning, type Finding } from '../finding.ts'

/** Finds env files that are misread, or that beat the stack's addresses. */
export function checkEnvFiles(project: Project): Finding[] {
  const overrides = commandChains(project).flatMap(([command]) => (command ? overridesIn(project, command) : []))
  return [
    ...unclearLines(project).map(({ message, hint }) => warning(message, hint)),
    ...new Map(overrides.map((fault) => [fault.message, problem(fault)])).values(),
  ]
}

/** Finds packages that would come from another checkout, unless `setup` has yet to install this worktree's. */
export function checkPackages(project: Project): Finding[] {
  return mayBeDue(project) ? [] : foreignPackages(project, commandChains(project)).slice(0, 1).map(problem)
}
