import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import type { Project, Setup } from '../config/project.ts'
import { HarnessError } from '../errors/error.ts'
import type { Progress } from '../errors/progress.ts'
import { SETTING_UP } from '../ownership/stack-lock.ts'
import { remedyFor, restrictingSandbox, type Sandbox } from '../process/sandbox.ts'
import { stampOf } from '../worktree/digests.ts'
import { changeSetup, readSetup, type DoneStep, type SetupRecord } from './record.ts'

/** Deleting one of these, as `git clean` does, undoes a step without changing its inputs. */
const PACKAGE_FOLDERS = ['node_modules', '.venv']
const PACKAGE_LIST = /\block|shrinkwrap|package\.json|requirements/
const INSTALLER =
  /\b(npm|pnpm|yarn|bun|pip3?|uv|poetry|pipenv) ([^&|;]* )?(ci|i|install|sync)\b|\byarn( -\S+)* *($|[&|;])/

/** Runs the `setup` steps that are due, in order. Answers whether the project must be read again. */
export async function runSetup(project: Project, earlier: SetupRecord, progress: Progress): Promise<boolean> {
  const { root, id } = project.worktree
  if (process.env[SETTING_UP] === id || !mayBeDue(project, earlier)) return false
  const steps = keyed(project.setup)
  const { surveyInputs } = await import('./inputs.ts')
  await changeSetup(project.worktree, progress, async (record, save) => {
    const note = (key: string, done: DoneStep | null): void => save({ steps: { ...record.steps, [key]: done } })
    // An installer that starts without its network may first delete what is installed.
    const sandbox = installedIn(root).length > 0 ? restrictingSandbox() : undefined
    const isUnrecorded = Object.keys(record.steps).length === 0
    for (const { key } of steps) if (record.steps[key] && !stillCounts(root, record.steps[key])) note(key, null)
    for (const step of steps) {
      const { key, run, inputs } = step
      if (isFresh(root, step, record.steps[key])) continue
      // Taken first, so that an edit during the step makes it due again.
      const survey = surveyInputs(root, inputs)
      let assumed = record.steps[key]?.assumed
      if (sandbox && isUnrecorded) {
        progress.notice(`Packages are installed, so the setup command ${run} is taken as done`)
        assumed = true
      } else if (record.steps[key]?.digest !== survey.digest) {
        if (sandbox && mayInstall(step)) throw installerError(step, sandbox)
        // A step that fails has spoilt what its last success left, even if the inputs then change back.
        note(key, null)
        const variables = await (await import('./environment.ts')).environmentForSetup(project, run)
        await (await import('./command.ts')).runStep(project, step, { ...variables, [SETTING_UP]: id }, progress)
        assumed = undefined
      }
      note(key, { inputs, ...survey, installed: installedIn(root), assumed })
    }
  })
  return true
}

/** Whether a step has yet to succeed, or its inputs have been touched since. It runs and writes nothing. */
export function mayBeDue({ setup, worktree }: Project, record: SetupRecord = readSetup(worktree)): boolean {
  return !keyed(setup).every((step) => isFresh(worktree.root, step, record.steps[step.key]))
}

function installedIn(root: string): string[] {
  return PACKAGE_FOLDERS.filter((dir) => existsSync(join(root, dir)))
}

function mayInstall({ run, inputs }: Setup): boolean {
  return INSTALLER.test(run) || inputs.some((input) => PACKAGE_LIST.test(input))
}

function installerError({ run }: Setup, sandbox: Sandbox): HarnessError {
  return new HarnessError({
    code: 'setup-failed',
    message: `The setup command ${run} is due, and in ${sandbox.name} it could leave no packages installed`,
    hint: remedyFor(sandbox, 'harness setup'),
  })
}

/** A step is known by its command, so that it keeps its record in every mode and at any place in the list. */
function keyed(steps: Setup[]): (Setup & { key: string })[] {
  return steps.map((step, index) => {
    const repeats = steps.slice(0, index).filter(({ run }) => run === step.run).length
    return { ...step, key: `${repeats} ${step.run}` }
  })
}

function stillCounts(root: string, { installed, assumed }: DoneStep): boolean {
  return installed.every((dir) => existsSync(join(root, dir))) && (!assumed || restrictingSandbox() !== undefined)
}

function isFresh(root: string, { inputs }: Setup, done: DoneStep | null | undefined): boolean {
  return (
    done?.inputs.join('\0') === inputs.join('\0') &&
    stillCounts(root, done) &&
    Object.entries(done.stamps).every(([path, stamp]) => stampOf(resolve(root, path)) === stamp)
  )
}
