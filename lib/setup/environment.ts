import { loadEnvFiles } from '../config/env-files.ts'
import { urlVariableOf } from '../config/names.ts'
import type { Project } from '../config/project.ts'
import { checkSetupCommand } from '../env/commands.ts'
import { inheritedVariables } from '../env/inherited.ts'
import { environmentWithoutStack } from '../env/no-stack.ts'
import type { Variables } from '../process/shell.ts'

/** The variables for a setup command, which is refused if it would replace them with an env file's. */
export async function environmentForSetup(stale: Project, run: string): Promise<Variables> {
  // An earlier step may have written an env file.
  const project = { ...stale, ...(await loadEnvFiles(stale)) }
  checkSetupCommand(project, run)
  // Code generators insist on a URL.
  const names = ['HARNESS_WORKTREE', ...project.databases.map(urlVariableOf)]
  const env = Object.fromEntries(names.map((name) => [name, `\${${name}}`]))
  return environmentWithoutStack(project, inheritedVariables(), { key: 'setup', env })
}
