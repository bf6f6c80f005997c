import { fromAnotherStack, inheritedVariables } from '../../env/inherited.ts'
import { environmentOf, ownVariables } from '../../env/variables.ts'
import { clientsOnPath, quote, type Variables } from '../../process/shell.ts'
import { establishedStack, isInsideStackOf } from '../../stack/status.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson } from '../print.ts'
import { warnIfUnreachable } from '../unreachable.ts'

/** A dotenv file allows names that a shell doesn't. */
const SHELL_NAME = /^[A-Za-z_]\w*$/

export async function run({ json }: JsonFlag): Promise<void> {
  const worktree = findWorktree()
  // A test that asks must get its own stack's variables, never those of the worktree's data.
  const layers = isInsideStackOf(worktree) ? undefined : establishedStack(worktree).live.variables
  if (layers) await warnIfUnreachable(worktree)
  const environment = layers ? environmentOf(layers, inheritedVariables()) : (process.env as Variables)
  if (json) return answerJson(ownVariables(environment))
  const variables = { ...ownVariables(environment), ...(layers && clientsOnPath(environment)) }
  const removable = [...fromAnotherStack(), ...Object.keys({ ...layers?.computed, ...layers?.env })]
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
