import { MARK_VARIABLE } from '../ownership/marks.ts'
import { ADDED_TO_PATH, withoutAddedPath, type Variables } from '../process/shell.ts'

/** Lists the variables that a stack set, so that the next harness down the line can drop them. */
export const PROVENANCE = 'HARNESS_VARIABLES'

/** What git sets for a hook, which would point every git below it at the hook's repository. */
const GIT_LOCAL =
  /^GIT_(DIR|WORK_TREE|IMPLICIT_WORK_TREE|COMMON_DIR|INDEX_FILE|PREFIX|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|CONFIG|CONFIG_PARAMETERS|GRAFT_FILE|SHALLOW_FILE|NO_REPLACE_OBJECTS|REPLACE_REF_BASE|INTERNAL_SUPER_PREFIX|QUARANTINE_PATH)$/

/** A stack may extend these, but nothing runs without them. */
const ESSENTIAL = new Set(['PATH', 'HOME', 'HARNESS_HOME', ADDED_TO_PATH])

/** This process's variables, less those that came from a stack or from a git hook. */
export function inheritedVariables(env: NodeJS.ProcessEnv = process.env): Variables {
  const dropped = new Set([PROVENANCE, MARK_VARIABLE, ...fromAnotherStack(env)])
  const kept = Object.entries(env).filter(
    ([name, value]) => value !== undefined && !dropped.has(name) && !GIT_LOCAL.test(name),
  )
  return withoutAddedPath(Object.fromEntries(kept) as Variables)
}

export function fromAnotherStack(env: NodeJS.ProcessEnv = process.env): string[] {
  return (env[PROVENANCE]?.split(',') ?? []).filter((name) => name && !ESSENTIAL.has(name))
}
