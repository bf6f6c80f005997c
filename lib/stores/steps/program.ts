import type { EnvTemplate } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { privateDir } from '../../home/paths.ts'
import { programPath } from '../../installation.ts'
import { withLocalBin } from '../../process/shell.ts'
import { urlOf, variablesOf } from '../postgres/address.ts'
import type { Job } from '../job.ts'
import type { Step, Target } from './step.ts'

/** Runs a command or a script, with variables that lead to the target. */
export async function runProgram(job: Job, { kind, name }: Step, { address, dir }: Target): Promise<void> {
  const { root } = job.project.worktree
  const env = withLocalBin(job.environment({ ...variablesOf(address), ...(dir && foldersIn(dir)) }), root)
  const program =
    kind === 'script'
      ? {
          file: process.execPath,
          args: [programPath('script'), name],
          env: { ...env, HARNESS_STEP_URL: urlOf(address) },
        }
      : { file: '/bin/sh', args: ['-c', name], env }
  const { runToEnd } = await import('../../ownership/command.ts')
  const { failure, tail } = await job.withScope((scope) => runToEnd(scope, { ...program, cwd: root }))
  if (!failure) return
  // A script's runner ends its output with the place and the cause.
  const summary = kind === 'script' && tail.at(-1)?.startsWith(`${name}:`) ? tail.pop() : undefined
  throw new HarnessError({
    code: 'step-failed',
    message: summary ?? `The step ${name} ${failure}`,
    detail: tail.map((line) => (env.PGPASSWORD ? line.replaceAll(`:${env.PGPASSWORD}@`, ':***@') : line)),
    hint: 'Correct that step, then try again',
  })
}

function foldersIn(dir: string): EnvTemplate {
  return {
    HARNESS_RUNTIME_DIR: dir,
    HARNESS_DATA_DIR: privateDir(dir, 'data'),
    HARNESS_CREDENTIAL_DIR: privateDir(dir, 'credentials'),
    HARNESS_TOKEN: null,
  }
}
