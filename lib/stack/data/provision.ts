import { runtimeDirs } from '../../ownership/folders.ts'
import { thisProcess } from '../../ownership/holder.ts'
import type { Site } from '../../stores/copies.ts'
import { historyOf, isPending, migrate } from '../../stores/migrate.ts'
import { variablesOf, type Address } from '../../stores/postgres/address.ts'
import type { Order } from '../../stores/snapshots/snapshot.ts'
import { migrationsOf } from '../../stores/steps/recipe.ts'
import { digest, slug } from '../../worktree/identity.ts'
import type { Stage } from '../bring-up.ts'
import { recordData, seededData, type DataRecord } from './data-record.ts'
import { ENGINES } from './engines/engines.ts'
import { holdHost, ownHost } from './host.ts'
import { isThrowaway, stopServices, type Opening } from './opening.ts'
import { jobOf, orderOf } from './order.ts'
import { recordSeed } from './seed.ts'

/** Gives the stack its database, seeded once and migrated ever after, and puts the variables that name it in the plan. */
export async function provisionDatabase(stage: Stage): Promise<void> {
  const { plan, progress } = stage
  const { database } = plan.project
  if (!database) return
  const job = jobOf(() => ({ ...stage.record, plan }), database, progress)
  const site = siteOf(stage)
  const data = seededData(site.runtimeDir, database)
  const hold = isThrowaway(stage) ? holdHost() : ownHost().hold()
  let order: Order | undefined
  const seeding = (): Order => {
    order = orderOf(job, hold)
    if (data) progress.notice("This stack's database is gone, so it starts again from its seed")
    recordData(site.runtimeDir, database, {})
    return order
  }
  try {
    const opening: Opening = { stage, job, site, data, seeding }
    const { address, ...facts } = await ENGINES[database.engine].open(opening)
    plan.databaseVariables = variablesOf(address)
    if (order) {
      recordSeed(plan)
      recordData(site.runtimeDir, database, { ...facts, history: historyOf(order.recipe.migrations) })
    } else if (data) await migrateForward(opening, address, data)
  } finally {
    await hold.release()
  }
}

async function migrateForward({ stage, job, site }: Opening, address: Address, data: DataRecord): Promise<void> {
  const { history = {} } = data
  const migrations = migrationsOf(job)
  const engine = ENGINES[address.engine]
  const mustBeAlone = engine.migratesAlone && migrations.some((step) => step.kind === 'sql' && isPending(step, history))
  const users = mustBeAlone
    ? job.project.services.map(({ name }) => name).filter((name) => stage.record.services[name]?.pid)
    : []
  if (users.length > 0) await stopServices(stage, users)
  await migrate(job, engine, address, { migrations, history }, (next) =>
    recordData(site.runtimeDir, job.database, { ...data, history: next }),
  )
  if (users.length > 0) await stage.start(users)
}

function siteOf({ plan: { dir, project } }: Stage): Site {
  const { runtimeDir, dataDir } = runtimeDirs(dir, project.mode)
  const label = slug(project.worktree.name).replaceAll('-', '_').slice(0, 24)
  const name = `harness_${label}_${digest(`${thisProcess().machine} ${runtimeDir}`, 16)}`
  return { name, runtimeDir, dataDir, owner: dir, lifetime: { mode: project.mode } }
}
