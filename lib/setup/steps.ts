import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Project, Setup } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { SETTING_UP } from '../ownership/stack-lock.ts'
import { currentSandbox, remedyFor } from '../process/sandbox.ts'
import { stampOf } from '../worktree/digests.ts'
import { changeSetup, readSetup, type DoneStep, type SetupRecord } from './record.ts'

/** Deleting one of these, as `git clean` does, undoes a step without changing its inputs. */
const PACKAGE_FOLDERS = ['node_modules', '.venv']
const PACKAGE_LIST = /lock|shrinkwrap|package\.json|requirements/

/** Runs the `setup` steps that are due, in order. Answers whether the project must be read again. */
export async function runSetup(project: Project, earlier: SetupRecord, progress: Progress): Promise<boolean> {
  const { root, id } = project.worktree
  if (process.env[SETTING_UP] === id || !mayBeDue(project, earlier)) return false
  const steps = keyed(project.setup)
  const { surveyInputs } = await import('./inputs.ts')
  await changeSetup(project.worktree, progress, async (record, save) => {
    const note = (key: string, done?: DoneStep): void => save({ steps: { ...record.steps, [key]: done } })
    for (const { key } of steps) if (!isInstalled(root, record.steps[key])) note(key)
    const isTrusted = trustedInSandbox(root)
    for (const step of steps) {
      const { key, inputs } = step
      if (isFresh(root, step, record.steps[key])) continue
      // Taken first, so that an edit during the step makes it due again.
      const survey = surveyInputs(root, inputs)
      if (record.steps[key]?.digest !== survey.digest && !isTrusted(step, record.steps[key], progress)) {
        // A step that fails has spoilt what its last success left, even if the inputs then change back.
        note(key)
        await (await import('./command.ts')).runStep(project, step, { [SETTING_UP]: id }, progress)
      }
      note(key, { inputs, ...survey, installed: PACKAGE_FOLDERS.filter((dir) => existsSync(join(root, dir))) })
    }
  })
  return true
}

/** Whether a step has yet to succeed, or its inputs have been touched since. It runs and writes nothing. */
export function mayBeDue({ setup, worktree }: Project, record: SetupRecord = readSetup(worktree)): boolean {
  return !keyed(setup).every((step) => isFresh(worktree.root, step, record.steps[step.key]))
}

/**
 * An installer that starts without its network may first delete what is installed. So in a sandbox, a worktree that
 * has packages counts as set up where there is no record, and is not installed again where the record is out of date.
 */
function trustedInSandbox(root: string): (step: Setup, done: DoneStep | undefined, progress: Progress) => boolean {
  const sandbox = currentSandbox()
  if (!sandbox || !PACKAGE_FOLDERS.some((dir) => existsSync(join(root, dir)))) return () => false
  return ({ run, inputs }, done, progress) => {
    if (!done) progress.notice(`Packages are installed, so the setup command ${run} is taken as done`)
    if (!done || !inputs.some((input) => PACKAGE_LIST.test(input))) return !done
    throw new HarnessError({
      code: 'setup-failed',
      message: `The setup command ${run} is due, and in ${sandbox.name} it could leave no packages installed`,
      hint: remedyFor(sandbox, 'harness setup'),
    })
  }
}

/** A step is known by its command, so that it keeps its record in every mode and at any place in the list. */
function keyed(steps: Setup[]): (Setup & { key: string })[] {
  return steps.map((step, index) => {
    const repeats = steps.slice(0, index).filter(({ run }) => run === step.run).length
    return { ...step, key: `${repeats} ${step.run}` }
  })
}

function isInstalled(root: string, done: DoneStep | undefined): boolean {
  return done?.installed.every((dir) => existsSync(join(root, dir))) ?? false
}

function isFresh(root: string, { inputs }: Setup, done: DoneStep | undefined): boolean {
  return (
    done?.inputs.join('\0') === inputs.join('\0') &&
    isInstalled(root, done) &&
    Object.entries(done.stamps).every(([path, stamp]) => stampOf(resolve(root, path)) === stamp)
  )
}
