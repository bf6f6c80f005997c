import type { EnvTemplate } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { hidePasswords } from '../../errors/secrets.ts'
import { privateDir } from '../../home/paths.ts'
import { programArguments } from '../../installation.ts'
import { withRun } from '../../ownership/run.ts'
import { withLocalBin } from '../../process/shell.ts'
import type { CopyRequest, Target } from '../store.ts'
import { variablesOf } from '../variables.ts'
import { timeoutError, type Step } from './step.ts'

/** Runs a command or a script, with variables that lead to the target. */
export async function runProgram(request: CopyRequest, step: Step, { address, variables, dir }: Target): Promise<void> {
  const { project, database } = request
  const { kind, name } = step
  const { root } = project.worktree
  // An engine may have given the step an address of its own.
  const given = { ...variables, ...variablesOf([{ request, address }]), ...(dir && foldersIn(dir)) }
  const env = withLocalBin(request.environment(given), root)
  const program =
    kind === 'script'
      ? {
          file: process.execPath,
          args: [...programArguments('script'), name],
          env: { ...env, HARNESS_STEP_URL: address.url },
        }
      : { file: '/bin/sh', args: ['-c', name], env }
  const { runToEnd } = await import('../../ownership/command.ts')
  const { failure, tail, timedOut } = await withRun(
    project,
    (scope) =>
      request.isolated(scope, { name: `The step ${hidePasswords(name)}`, env }, () =>
        runToEnd(scope, { ...program, cwd: root }, database.timeout),
      ),
    request.progress,
  )
  if (!failure) return
  if (timedOut) throw timeoutError(step, database, tail.map(hidePasswords))
  // A script's runner ends its output with the place and the cause.
  const summary = kind === 'script' && tail.at(-1)?.startsWith(`${name}:`) ? tail.pop() : undefined
  throw new HarnessError({
    code: 'step-failed',
    message: summary ?? `The step ${name} ${failure}`,
    detail: tail.map(hidePasswords),
    hint: 'Correct that step, then try again',
  })
}

/** The variables for a folder that stands in for the stack's runtime directory. */
export function foldersIn(dir: string): EnvTemplate {
  return {
    HARNESS_RUNTIME_DIR: dir,
    HARNESS_DATA_DIR: privateDir(dir, 'data'),
    HARNESS_CREDENTIAL_DIR: privateDir(dir, 'credentials'),
  }
}
