import type { Project } from '../../config/project.ts'
import { sweep } from '../../stack/sweep.ts'
import { orAllWell, warning, type Finding } from '../finding.ts'

export async function checkLeftovers({ worktree }: Project): Promise<Finding[]> {
  const findings = (await sweep({ dryRun: true, here: worktree })).map(({ action, name, reason, hint }) =>
    action === 'left' || action === 'failed'
      ? warning(`${name} can't be swept: ${reason}`, hint ?? 'Once that has changed, run harness sweep')
      : warning(`${name} is left over: ${reason}`, 'To clean up, run harness sweep'),
  )
  return orAllWell(findings, 'Nothing is left over')
}
