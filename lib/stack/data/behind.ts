import { inheritedVariables } from '../../env/inherited.ts'
import { runtimeDirs } from '../../ownership/folders.ts'
import { storeFor } from '../../stores/choose.ts'
import { migrationsKey } from '../../stores/kept/migrate.ts'
import { readData } from '../../stores/kept/record.ts'
import { seedOfData } from '../../stores/kept/seed.ts'
import { migrationsOf } from '../../stores/steps/recipe.ts'
import { lastProject } from '../forecast.ts'
import type { RunningStack } from '../view.ts'

/** Whether the branch has other migrations than at the last `up`. It opens no database. */
export async function haveMigrationsChanged({ dir, record }: RunningStack): Promise<boolean> {
  const project = await lastProject(record.worktree)
  const { runtimeDir } = runtimeDirs(dir, project.mode)
  const seed = seedOfData(runtimeDir, project)
  const named = project.database && storeFor(project, seed)
  if (!named) return false
  const migrations = await migrationsOf({ ...named, project, seed, inherited: inheritedVariables })
  return readData(runtimeDir, named)?.compared !== migrationsKey({ project }, migrations)
}
