import { fillFrom } from '../../stores/postgres/fill.ts'
import { throwawaySource } from '../../stores/postgres/private.ts'
import { dropCopy } from '../../stores/copies.ts'
import { holdHost } from './host.ts'
import type { Opened, Opening } from './opening.ts'

/** A temporary stack's database is a clone in its host's cluster, which the stack holds until it stops. */
export async function openThrowaway({ stage, site, seeding }: Opening): Promise<Opened> {
  const { release } = holdHost()
  let drop = async (): Promise<void> => {}
  stage.link.afterStop(() => drop().finally(release))
  const order = seeding()
  const copy = await fillFrom(order, await throwawaySource(order), site)
  drop = () => dropCopy(copy, site.owner)
  return { address: copy.address }
}
