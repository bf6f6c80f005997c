import { inheritedVariables } from '../../env/inherited.ts'
import { runtimeDirs } from '../../ownership/folders.ts'
import { storesFor } from '../../stores/choose.ts'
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
  for (const named of storesFor(project, undefined)) {
    const migrations = await migrationsOf({ project, seed, inherited: inheritedVariables }, named)
    if (readData(runtimeDir, named)?.compared !== migrationsKey({ project }, migrations)) return true
  }
  return false
}
