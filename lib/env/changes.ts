import { MARK_VARIABLE } from '../ownership/marks.ts'
import type { Variables } from '../process/shell.ts'
import { ownVariables } from './variables.ts'

export interface Changes {
  variables: Variables
  unset: string[]
}

/** What turns this process's environment into a stack's. It keeps the mark, and so ends with its test run. */
export function changesTo(environment: Variables): Changes {
  const unset = Object.keys(process.env).filter((name) => !(name in environment) && name !== MARK_VARIABLE)
  return { variables: ownVariables(environment), unset }
}

export function apply({ variables, unset }: Changes): void {
  for (const name of unset) delete process.env[name]
  Object.assign(process.env, variables)
}
