import { resolve } from 'node:path'
import { runInNewContext } from 'node:vm'
import { codeOf } from '../../errors/error.ts'
import { removeTree } from '../../home/paths.ts'
import { runProgram } from '../steps/program.ts'
import { readSqlFile } from '../steps/sql-file.ts'
import { timeoutError, type Step } from '../steps/step.ts'
import type { Address, CopyRequest, Target } from '../store.ts'
import { applyFile, copyDatabase, withFile } from './file.ts'

const SHAPE = `
  SELECT s.type || ' ' || s.name || ' ' || coalesce(c.name, '') AS part
  FROM sqlite_schema s LEFT JOIN pragma_table_info(iif(s.rootpage, s.name, '')) c ON s.type = 'table'
  WHERE s.name NOT LIKE 'sqlite!_%' ESCAPE '!'`

export async function runStep(
  request: CopyRequest,
  step: Step,
  target: Target<Address & { file: string }>,
): Promise<void> {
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
    throw ['ERR_SCRIPT_EXECUTION_TIMEOUT', 'ETIMEDOUT'].includes(codeOf(error) ?? '')
      ? timeoutError(step, request.database)
      : error
  }
}

/**
 * The migrations that a fixture, copied to `file`, still needs. A migration tool keeps its own history. SQL files
 * have none, so they are replayed on an empty database to find the last one that leads to the fixture's schema.
 */
export function migrationsAfterFixture(root: string, file: string, migrations: Step[]): Step[] {
  const firstOther = migrations.findIndex(({ kind }) => kind !== 'sql')
  const files = firstOther < 0 ? migrations : migrations.slice(0, firstOther)
  if (files.length === 0) return migrations
  const wanted = new Set(shapeOf(file))
  const replay = `${file}.replay`
  try {
    let best = { applied: 0, parts: 0 }
    for (const [index, { name }] of files.entries()) {
      applyFile(replay, readSqlFile(root, name))
      const shape = shapeOf(replay)
      const fits = shape.length >= best.parts && shape.every((part) => wanted.has(part))
      if (fits) best = { applied: index + 1, parts: shape.length }
    }
    return migrations.slice(best.applied)
  } finally {
    removeTree(replay)
  }
}

function shapeOf(file: string): string[] {
  return withFile(file, (database) => database.all(SHAPE).map(({ part }) => part as string))
}
