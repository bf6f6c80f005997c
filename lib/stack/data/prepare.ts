import type { Project, Seed } from '../../config/project.ts'
import type { Progress } from '../../errors/progress.ts'
import { preferredPorts } from '../../ports/blocks.ts'
import { worktreePlan } from '../draft.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { rememberedStack } from '../../supervisor/record.ts'
import { ENGINES } from './engines/engines.ts'
import type { Hold } from './host.ts'
import { jobOf, orderOf } from './order.ts'

/** Builds what the worktree's stack would be seeded from, and so fails before a reset has destroyed anything. */
export async function prepareSeed(
  project: Project,
  seed: Seed | undefined,
  hold: Hold,
  progress: Progress,
): Promise<void> {
  const { database, worktree } = project
  if (!database) return
  if (database.needs.length > 0 || database.isolation === 'schema') {
    // These have no snapshot, so the steps are tried on a temporary stack.
    const { TemporaryStack } = await import('../temporary.ts')
    return (await TemporaryStack.start(project, { seed: seed?.name, services: [] }, progress)).stop()
  }
  const earlier = rememberedStack(worktreeDir(worktree))
  const plan = worktreePlan(project, seed, earlier?.plan)
  const facts = {
    plan,
    ports: earlier?.ports ?? preferredPorts(plan.ports),
    host: earlier?.host ?? 'localhost',
    services: {},
  }
  const job = jobOf(() => facts, database, progress)
  return ENGINES[database.engine].prepare(orderOf(job, hold))
}
