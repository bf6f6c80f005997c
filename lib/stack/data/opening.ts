import type { Address } from '../../stores/postgres/address.ts'
import type { Site } from '../../stores/copies.ts'
import type { Job } from '../../stores/job.ts'
import type { Order } from '../../stores/snapshots/snapshot.ts'
import type { Stage } from '../bring-up.ts'
import type { DataRecord } from './data-record.ts'

/** A stack on its way to having a database. */
export interface Opening {
  stage: Stage
  job: Job
  site: Site
  /** Absent while the runtime directory has no whole data. */
  data?: DataRecord
  /** Announces that the data is about to be seeded, and says from what. */
  seeding: () => Order
}

export interface Opened extends Pick<DataRecord, 'name' | 'server' | 'cluster'> {
  address: Address
}

/** Whether the stack's data ends with the command that started it. */
export function isThrowaway({ plan, link }: Stage): boolean {
  return plan.kind === 'temporary' && !link.owner.kept
}

export function isReady({ record }: Stage, service: string): boolean {
  return record.services[service]?.state === 'ready'
}

export async function stopServices(stage: Stage, names: string[]): Promise<void> {
  stage.record = await stage.link.send({ plan: stage.plan, restart: names, start: [], partial: true }, stage.progress)
}
