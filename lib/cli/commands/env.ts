import { quote, type Variables } from '../../process/shell.ts'
import { fromAnotherStack, inheritedVariables } from '../../env/inherited.ts'
import { establishedStack, isInsideStackOf } from '../../stack/status.ts'
import { ownVariables, stackEnvironment } from '../../env/variables.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson } from '../print.ts'

/** A dotenv file allows names that a shell doesn't. */
const SHELL_NAME = /^[A-Za-z_]\w*$/

export function run({ json }: JsonFlag): void {
  const worktree = findWorktree()
  // A test that asks must get its own stack's variables, never those of the worktree's data.
  const record = isInsideStackOf(worktree) ? undefined : establishedStack(worktree).record
  const environment = record ? stackEnvironment(record, inheritedVariables()) : (process.env as Variables)
  const variables = ownVariables(environment)
  if (json) return answerJson(variables)
  const removable = [
    ...fromAnotherStack(),
    ...Object.keys({ ...record?.plan.databaseVariables, ...record?.plan.project.env }),
  ]
  const stale = new Set(
    removable.filter((name) => name in process.env && !(name in environment) && SHELL_NAME.test(name)),
  )
  answer(
    ...[...stale].map((name) => `unset ${name}`),
    ...Object.entries(variables).flatMap(([name, value]) =>
      SHELL_NAME.test(name) ? `export ${name}=${quote(value)}` : [],
    ),
  )
}
