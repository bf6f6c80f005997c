import type { Project } from '../../config/project.ts'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf, stackVariables } from '../../env/variables.ts'
import type { Progress } from '../../errors/progress.ts'
import { openRun, withRun } from '../../ownership/run.ts'
import { withBuiltImages } from '../../services/compose/images.ts'
import { composeServices } from '../../services/compose/model.ts'
import { standInInputs, worktreeDraft } from '../draft.ts'
import { holderFor, IMAGES_VARIABLE, sharedHolder } from './names.ts'
import { isolableModel } from './plan.ts'

/**
 * Builds the project's images ahead, for this process's temporary stacks to share: once for a whole `harness test`,
 * and otherwise until the returned function is called. Without Compose services it does nothing.
 */
export async function shareImages(project: Project, progress: Progress): Promise<() => Promise<void>> {
  if (composeServices(project).length === 0) return async () => {}
  const shared = sharedHolder()
  const run = shared ? undefined : openRun()
  const release = async (): Promise<void> => {
    if (!run) return
    delete process.env[IMAGES_VARIABLE]
    await run.close()
  }
  try {
    const holder = run ? holderFor(run.scope.dir, run.scope.owner) : shared
    const draft = worktreeDraft(project, project.seeds[0])
    const env = environmentOf(stackVariables(standInInputs(draft)), inheritedVariables())
    const model = await isolableModel(project, env, draft.dir)
    if (holder) await withBuiltImages(model, { holder, env, progress, withScope: (work) => withRun(project, work) })
    if (run) process.env[IMAGES_VARIABLE] = run.scope.dir
    return release
  } catch (error) {
    await release()
    throw error
  }
}
