import { join } from 'node:path'
import type { Project } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import type { OwnEnv } from '../../env/variables.ts'
import { readRecord, writeRecord } from '../../home/records.ts'
import type { Scope } from '../../ownership/scope.ts'
import type { Variables } from '../../process/shell.ts'
import { databaseVariablesOf } from '../../stores/choose.ts'
import { sharedHost, type Hold } from '../../stores/host.ts'

/** What a test run leaves for its workers. They expand the suite's `env` anew for each database that they make. */
interface SuiteRecord extends OwnEnv {
  worktree: string
  mode: string
  seed?: string
  /** Inherited variables that the tests don't get, but that `database.url` may need. */
  hidden: Variables
}

export function recordSuite({ dir }: Scope, project: Project, own: OwnEnv, seed?: string): void {
  const names = project.databases.some(({ url }) => url) ? databaseVariablesOf(project) : []
  const hidden = Object.fromEntries(Object.entries(inheritedVariables()).filter(([name]) => names.includes(name)))
  const record: SuiteRecord = { ...own, worktree: project.worktree.id, mode: project.mode, seed, hidden }
  writeRecord(join(dir, 'suite.json'), record)
}

/** As `harness test` would have. The workers lose the inherited variables that `database.url` may need. */
export function recordForWorkers(project: Project, hold: Hold, seed?: string): void {
  if (!sharedHost()) recordSuite(hold.scope(), project, { key: 'env', env: {} }, seed)
}

export function recordedSuite({ worktree }: Pick<Project, 'worktree'>): SuiteRecord | undefined {
  const host = sharedHost()
  const suite = host && readRecord<SuiteRecord>(join(host.dir, 'suite.json'), ['key', 'env'])
  return suite?.worktree === worktree.id ? suite : undefined
}
