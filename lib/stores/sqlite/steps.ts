import { resolve } from 'node:path'
import { runInNewContext } from 'node:vm'
import { codeOf } from '../../errors/error.ts'
import { runProgram } from '../steps/program.ts'
import type { Recipe } from '../steps/recipe.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import { timeoutError, type Step } from '../steps/step.ts'
import type { CopyRequest, Target } from '../store.ts'
import type { SqliteAddress } from './address.ts'
import { applyFile, copyDatabase } from './file.ts'
import { migrationsAfterFixture } from './fixture.ts'

/** A fixture that opens the seed comes before the migrations, and gets only those that it lacks. */
export function* inOrder(
  { project }: CopyRequest,
  { migrations, steps }: Recipe,
  { file }: SqliteAddress,
): Iterable<Step> {
  const [first, ...rest] = steps
  if (first?.kind !== 'fixture') return yield* [...migrations, ...steps]
  yield first
  yield* [...migrationsAfterFixture(project.worktree.root, file, migrations), ...rest]
}

export async function runStep(request: CopyRequest, step: Step, target: Target<SqliteAddress>): Promise<void> {
  const { address, kept } = target
  const { root } = request.project.worktree
  const { timeout } = request.database
  if (step.kind === 'fixture') return copyDatabase(resolve(root, step.name), address.file)
  if (step.kind !== 'sql') return runProgram(request, step, target)
  const apply = (): void => applyFile(address.file, readSqlFile(root, step.name), { kept, timeout })
  try {
    // The driver is synchronous, so no timer could fire. V8 itself can interrupt it.
    runInNewContext('apply()', { apply }, { timeout: Math.ceil(timeout * 1000) })
  } catch (error) {
    throw codeOf(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? timeoutError(step, timeout) : error
  }
}
