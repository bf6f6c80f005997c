import { addressOn, type PostgresAddress } from './address.ts'
import type { Copy, Site } from '../copies.ts'
import { copyTree } from '../copy-tree.ts'
import type { Job } from '../job.ts'
import { withSnapshot, type Order } from '../snapshots/snapshot.ts'
import { administer } from './connect.ts'
import { requireVersion, templateBuilder } from './existing.ts'
import type { Source } from './private.ts'
import { drop, exists, recordHolding, type Holding } from './resource.ts'
import { createSchema, extensionSchemas, schemaAddress } from './schemas.ts'
import { runRecipe } from './steps.ts'
import { clone, createEmpty, trackedTemplate } from './templates.ts'

/** A copy on a server that ends with its host, so that nothing need be recorded. */
export async function fillFrom(order: Order, { template, dataDir }: Source, site: Site): Promise<Copy> {
  const holding = holdingOf(order.job, template.server, site)
  if (holding.type === 'SCHEMA') return fillInPlace(order, template.server, site)
  const from = site.resettable ? await trackedTemplate(template, site.owner) : template
  await administer(template.server, async (client) => {
    await drop(client, holding)
    await clone(client, from, site.name, site.owner)
  })
  if (dataDir) copyTree(dataDir, site.dataDir)
  return { address: addressOn(template.server, site.name), holding }
}

/** A copy on a server that outlives its owner. It is recorded first, so that a sweep finds it whatever happens. */
export async function fillOnExisting(order: Order, server: string, site: Site): Promise<Copy> {
  const holding = holdingOf(order.job, server, site)
  const recorded = async (fill: () => Promise<Copy>): Promise<Copy> => {
    const record = recordHolding(site.owner, site.lifetime, holding)
    return { ...(await fill()), holding: { ...holding, record } }
  }
  if (holding.type === 'SCHEMA') {
    await requireVersion(order.job, server)
    return recorded(() => fillInPlace(order, server, site))
  }
  return withSnapshot(order, await templateBuilder(order, server), ({ facts, dataDir }) =>
    recorded(() => fillFrom(order, { template: { server, name: facts.name }, dataDir }, site)),
  )
}

/** Runs the steps in the copy itself: Postgres can't clone a schema, and a stack's own server keeps no snapshots. */
export async function fillInPlace(order: Order, server: string, site: Site): Promise<Copy> {
  const holding = holdingOf(order.job, server, site)
  const shared = await administer(server, async (client) => {
    // What is left of a start that was killed.
    await drop(client, holding)
    await (holding.type === 'SCHEMA' ? createSchema : createEmpty)(client, site.name, site.owner)
    return extensionSchemas(client)
  })
  const address = addressOf(holding, shared)
  await runRecipe(order.job, order.recipe, { address, dir: site.runtimeDir })
  if (site.resettable) await (await import('./reset/ledger.ts')).track(address)
  return { address, holding }
}

/** The address of a copy that was made earlier, if the server still has it. */
export function findCopy(job: Job, server: string, site: Site): Promise<PostgresAddress | undefined> {
  const holding = holdingOf(job, server, site)
  return administer(server, async (client) =>
    (await exists(client, holding)) ? addressOf(holding, await extensionSchemas(client)) : undefined,
  )
}

export function holdingOf(job: Job, server: string, { name }: Site): Holding {
  return { server, name, type: job.database.isolation === 'schema' ? 'SCHEMA' : 'DATABASE' }
}

function addressOf({ server, type, name }: Holding, shared: string[]): PostgresAddress {
  return type === 'SCHEMA' ? schemaAddress(server, name, shared) : addressOn(server, name)
}
