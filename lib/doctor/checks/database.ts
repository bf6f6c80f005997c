import type { Database, Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { mayBeDue } from '../../setup/steps.ts'
import { engineOf } from '../../stores/choose.ts'
import { ok, warning, type Finding } from '../finding.ts'

export async function checkDatabase(project: Project, database: Database): Promise<Finding[]> {
  const store = await engineOf(database).load()
  try {
    const found = store.findPrograms?.(project.worktree.root, database)
    return found ? [ok(`Found ${found}`)] : []
  } catch (error) {
    if (!(error instanceof HarnessError) || !mayBeDue(project)) throw error
    const message = `${error.message} yet, and setup installs it only if the project depends on it`
    return [warning(message, 'To find out, run harness setup && harness doctor')]
  }
}
