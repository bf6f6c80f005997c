import type { ServiceConfig, SuiteConfig } from '../../config/schema.ts'
import { ENGINES, type EngineName } from '../../stores/choose.ts'
import type { Signs } from '../../stores/signs.ts'
import type { Folder } from './folder.ts'

/** What one detector learnt about one folder. Commands and globs are relative to that folder. */
export interface Finding {
  /** For the report, such as `Vite, from the dev script`. */
  guess?: string
  setup?: Step[]
  services?: FoundService[]
  database?: FoundDatabase
  /** Further ones, by name. */
  databases?: Record<string, Pick<FoundDatabase, 'engine'>>
  /** The services that could be a database's server. */
  servers?: FoundDatabase[]
  env?: Record<string, string>
  test?: Exclude<SuiteConfig, string> & { run: string }
  /** Patterns for `.worktreeinclude`. */
  include?: string[]
  /** Paths that running the project makes, which git should ignore. */
  makes?: string[]
  todo?: string[]
}

export interface Step {
  run: string
  inputs: string[]
}

export interface FoundService {
  /** Names to choose from. It gets the first that no other service has. */
  names: string[]
  config: ServiceConfig
  /** Its ports without harness, by their name in `ports` or `''` for its own. They identify fixed addresses. */
  usualPorts?: Record<string, number>
  /** A one-off command that must finish first. */
  migrate?: string
}

export interface FoundDatabase {
  engine: EngineName
  migrate?: Step
  seed?: Step
  /** Set when one of the services is the database's server. */
  server?: { url: string; needs: string[] }
}

export type Detector = (folder: Folder) => Finding | undefined

export const SHARED_DATABASE = 'every worktree shares one database'

export type FoundEngine = Signs & { engine: EngineName }

/** One that could be `database`. */
export function findEngine(test: (signs: Signs) => unknown): FoundEngine | undefined {
  return findAnyEngine((signs) => !signs.isSecondary && test(signs))
}

export function findAnyEngine(test: (signs: Signs) => unknown): FoundEngine | undefined {
  return Object.entries(ENGINES)
    .map(([engine, { signs }]) => ({ ...signs, engine: engine as EngineName }))
    .find(test)
}

export function engineCalled(name: string = ''): FoundEngine | undefined {
  return findEngine(({ names }) => names.includes(name))
}

export function noTestsYet(run: string): Pick<Finding, 'test' | 'todo'> {
  return { test: { run, allowEmpty: true }, todo: ['There are no tests yet: with the first one, remove allowEmpty'] }
}
