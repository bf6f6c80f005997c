import type { Address } from './postgres/address.ts'
import type { Job } from './job.ts'
import type { Ingredient } from './steps/recipe.ts'
import { isOpaque, type Step, type Target } from './steps/step.ts'

/** The migration steps that a database has had, by name. */
export type History = Record<string, Entry>

interface Entry {
  digest: string
  /** Written just before a commit and cleared after it. If it stays, Postgres knows how that transaction ended. */
  transaction?: string
}

/** An engine's part in a migration. */
export interface Migrator<A extends Address = Address> {
  runStep(job: Job, step: Step, target: Target<A>): Promise<void>
  /** How a transaction ended, if the engine announces its commits to `Kept`. */
  hasCommitted?(address: A, transaction: string): Promise<boolean>
}

export function historyOf(migrations: Ingredient[]): History {
  return Object.fromEntries(migrations.map(({ name, digest }) => [name, { digest }]))
}

/** A file runs once. A command or script keeps a history of its own, and runs whenever it may have more to do. */
export function isPending(step: Ingredient, history: History): boolean {
  if (isOpaque(step)) return !step.known || history[step.name]?.digest !== step.digest
  return step.kind === 'sql' && !history[step.name]
}

/** Takes kept data forward. `record` hears the history after every step. */
export async function migrate(
  job: Job,
  engine: Migrator,
  address: Address,
  { migrations, history }: { migrations: Ingredient[]; history: History },
  record: (history: History) => void,
): Promise<void> {
  const next = { ...history }
  for (const step of migrations) {
    const { name, digest } = step
    const note = (transaction?: string): void => record(Object.assign(next, { [name]: { digest, transaction } }))
    const earlier = history[name]
    const wasUndone = earlier?.transaction && (await engine.hasCommitted?.(address, earlier.transaction)) === false
    if (wasUndone || isPending(step, history)) {
      await engine.runStep(job, step, { address, kept: { beforeCommit: note } })
    } else if (earlier?.digest !== digest) {
      job.progress.notice(`${name} has changed since this data had it. To start over with it, run harness reset`)
    } else if (!earlier.transaction) continue
    note()
  }
}
