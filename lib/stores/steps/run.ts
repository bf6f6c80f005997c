import type { CopyRequest, Target } from '../store.ts'
import type { Step } from './step.ts'

/** Takes an empty database to the seed. */
export async function runRecipe(request: CopyRequest, target: Target): Promise<void> {
  const recipe = await request.recipe()
  const steps = request.store.order?.(request, recipe, target.address) ?? [...recipe.migrations, ...recipe.steps]
  for await (const step of steps) await runStep(request, step, target)
}

export function runStep(request: CopyRequest, step: Step, target: Target): Promise<void> {
  request.progress.waiting(step.name)
  return request.store.runStep(request, step, target)
}
