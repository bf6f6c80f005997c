import { databaseIn, serverName } from '../../stores/postgres/address.ts'
import { administer } from '../../stores/postgres/connect.ts'
import { requireVersion, serverUrl } from '../../stores/postgres/existing.ts'
import { fillInPlace, fillOnExisting, findCopy, holdingOf } from '../../stores/postgres/fill.ts'
import { recordHolding } from '../../stores/postgres/resource.ts'
import { codeOf, HarnessError } from '../../errors/error.ts'
import { until } from '../../process/until.ts'
import { DEFAULT_READY_TIMEOUT } from '../../services/ready/wait.ts'
import { readStackIfSound } from '../../supervisor/record.ts'
import type { Opened, Opening } from './opening.ts'

/** A database or schema on the server that `database.url` names, which may be one of the stack's services. */
export async function openOnServer(opening: Opening): Promise<Opened> {
  const { stage, job, data, seeding } = opening
  const isOwn = job.database.needs.length > 0
  if (isOwn) await stage.start(job.database.needs)
  const server = serverUrl(job)
  if (isOwn) await waitForServer(opening, server)
  const site = { ...opening.site, name: data?.name ?? opening.site.name }
  const facts = { name: site.name, server: isOwn ? undefined : `${serverName(server)}/${databaseIn(server)}` }
  const kept = data && (await findCopy(job, server, site))
  if (kept) {
    // The password may have changed since it was recorded.
    if (!isOwn) recordHolding(site.owner, site.lifetime, holdingOf(job, server, site))
    return { address: kept, ...facts }
  }
  if (data?.server && data.server !== facts.server) {
    throw new HarnessError({
      code: 'config',
      message: `This worktree's data is at ${data.server}, but database.url now names another server`,
      hint: 'Change it back, or to replace the data, run harness reset',
    })
  }
  if (isOwn) await requireVersion(job, server)
  const { address } = await (isOwn ? fillInPlace : fillOnExisting)(seeding(), server, site)
  return { address, ...facts }
}

/** A container's port is published before Postgres is up, and its first start restarts it. */
async function waitForServer({ stage, job }: Opening, server: string): Promise<void> {
  const { needs } = job.database
  const hasEnded = (): boolean => {
    const services = readStackIfSound(stage.plan.dir)?.services
    return needs.some((name) => !services || services[name]?.state === 'failed')
  }
  const attempt = (): Promise<boolean> => administer(server, async () => true)
  job.progress.waiting(`${needs.join(', ')} to accept connections`)
  const answered = (): Promise<boolean> => attempt().catch((error) => codeOf(error) === 'sign-in-refused' || hasEnded())
  await until(answered, { timeout: DEFAULT_READY_TIMEOUT })
  await attempt()
}
