import type { EnvTemplate } from '../../config/project.ts'
import type { CopyRequest, OpenStore, ServicesPlace, ServiceTraces, Target } from '../store.ts'
import { variablesOf } from '../variables.ts'
import type { DigestedStep } from './recipe.ts'
import type { Step } from './step.ts'

/** Takes empty stores to the seed. The services that it needs start after the migrations. */
export async function runRecipe(
  stores: OpenStore[],
  draft?: ServicesPlace['draft'],
): Promise<ServiceTraces | undefined> {
  const { migrations = [], steps = [] } = (await stores[0]?.request.recipe()) ?? {}
  const variables = variablesOf(stores)
  const run = async (step: DigestedStep, given: EnvTemplate = variables): Promise<void> => {
    const open = stores.find(({ request }) => request.database.id === step.database)
    if (open) await runStep(open.request, step, { address: open.address, variables: given, dir: draft?.dir })
  }
  // Fixtures that open the seed come before the migrations, and get only those that they lack.
  const firstOther = steps.findIndex(
    ({ kind, database }, index) => kind !== 'fixture' || steps.findIndex((one) => one.database === database) < index,
  )
  const fixtures = firstOther < 0 ? steps : steps.slice(0, firstOther)
  const had = new Set<Step>()
  for (const fixture of fixtures) await run(fixture)
  for (const { request, address } of stores) {
    const isOwn = ({ database }: DigestedStep): boolean => database === request.database.id
    const own = fixtures.some(isOwn) ? migrations.filter(isOwn) : []
    const needed = (own.length > 0 && (await request.store.migrationsAfterFixture?.(request, own, address))) || own
    for (const step of own) if (!needed.includes(step)) had.add(step)
  }
  for (const step of migrations) if (!had.has(step)) await run(step)
  const runSteps = async (given: EnvTemplate): Promise<undefined> => {
    for (const step of steps.slice(fixtures.length)) await run(step, given)
  }
  return stores[0]?.request.withServices?.({ variables, draft }, runSteps) ?? runSteps(variables)
}

export function runStep(request: CopyRequest, step: Step, target: Target): Promise<void> {
  request.progress.waiting(step.name)
  return request.store.runStep(request, step, target)
}
