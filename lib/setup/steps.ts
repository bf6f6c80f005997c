import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Project, Setup } from '../config/project.ts'
import type { Progress } from '../errors/progress.ts'
import { SETTING_UP } from '../ownership/stack-lock.ts'
import { changeSetup, readSetup, type DoneStep, type SetupRecord } from './record.ts'
import { stampOf } from './stamps.ts'

/** Deleting one of these, as `git clean` does, undoes a step without changing its inputs. */
const PACKAGE_FOLDERS = ['node_modules', '.venv']

/** Runs the `setup` steps that are due, in order. Answers whether the project must be read again. */
export async function runSetup(project: Project, earlier: SetupRecord, progress: Progress): Promise<boolean> {
  const { root, id } = project.worktree
  if (process.env[SETTING_UP] === id || !mayBeDue(project, earlier)) return false
  const steps = keyed(project.setup)
  const { surveyInputs } = await import('./inputs.ts')
  await changeSetup(project.worktree, progress, async (record, save) => {
    const note = (key: string, done?: DoneStep): void => save({ steps: { ...record.steps, [key]: done } })
    for (const { key } of steps) if (!isInstalled(root, record.steps[key])) note(key)
    for (const { key, run, inputs } of steps) {
      // Taken first, so that an edit during the step makes it due again.
      const survey = surveyInputs(root, inputs)
      if (record.steps[key]?.digest !== survey.digest) {
        // A step that fails has spoilt what its last success left, even if the inputs then change back.
        note(key)
        await (await import('./command.ts')).runStep(project, run, { [SETTING_UP]: id }, progress)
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
    Object.entries(done.stamps).every(([path, stamp]) => stampOf(root, path) === stamp)
  )
}
