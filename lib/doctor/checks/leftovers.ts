import { sweep } from '../../ownership/sweep.ts'
import { orElse, warning, type Finding } from '../finding.ts'

export async function checkLeftovers(): Promise<Finding[]> {
  const findings = (await sweep({ dryRun: true })).map(({ action, name, reason }) =>
    action === 'left' || action === 'failed'
      ? warning(
          `${name} can't be judged from here: ${reason}`,
          'If it is over, go to its worktree and run harness down --force',
        )
      : warning(`${name} is left over: ${reason}`, 'To clean up, run harness sweep'),
  )
  return orElse(findings, 'Nothing is left over')
}
