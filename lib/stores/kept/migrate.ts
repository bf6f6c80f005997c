import { checkoutStamp, keyOf } from '../../worktree/digests.ts'
import type { DigestedStep } from '../steps/recipe.ts'
import { runStep } from '../steps/run.ts'
import type { Address, CopyRequest } from '../store.ts'
import { compareHistory, contentOf, entryOf, type Applied, type Comparison } from './history.ts'
import type { DataRecord } from './record.ts'

export interface Review extends Comparison {
  migrations: DigestedStep[]
  /** Stands for those migrations in the data's record. */
  key: string
  /** Whether the data's schema has to be compared with the branch's. */
  needsComparing: boolean
  /** Whether there is anything to run or to compare. */
  isDue: boolean
}

/** Looks at the branch's migrations beside the data's record. It opens no database. */
export async function reviewMigrations(request: CopyRequest, data: DataRecord): Promise<Review> {
  const migrations = await request.migrations()
  const comparison = compareHistory(migrations, data.applied, (step) => contentOf(request.project.worktree.root, step))
  const { matches, pending, extra } = comparison
  const key = migrationsKey(request, migrations)
  // A record in format 1 doesn't say what it was compared with, so its history has to.
  const isAsRecorded =
    data.compared === undefined
      ? extra.length === 0 &&
        migrations.every((step) => !step.known || (matches.get(step)?.name === step.name && !pending.includes(step)))
      : data.compared === key
  // Differences are looked at every time, since they may have been mended by hand.
  const needsComparing = !isAsRecorded || data.differences !== undefined
  const isUnsure = data.applied.some(({ transaction }) => transaction)
  return { ...comparison, migrations, key, needsComparing, isDue: needsComparing || isUnsure || pending.length > 0 }
}

/** A program without inputs gives no sign of having changed, so any checkout, rebase or merge counts as one. */
export function migrationsKey({ project: { worktree } }: CopyRequest, migrations: DigestedStep[]): string {
  const isUnknown = migrations.some(({ known }) => !known)
  return keyOf([migrations, isUnknown && worktree.git && checkoutStamp(worktree.git.dir)])
}

/** The history without the migrations whose commit was announced but never happened. */
export async function settledHistory({ store }: CopyRequest, address: Address, applied: Applied[]): Promise<Applied[]> {
  const settled: Applied[] = []
  for (const { transaction, ...entry } of applied) {
    if (!transaction || (await store.hasCommitted?.(address, transaction)) !== false) settled.push(entry)
  }
  return settled
}

/** Takes kept data forward. `record` hears the whole history whenever it changes. */
export async function migrate(
  request: CopyRequest,
  address: Address,
  { applied, review }: { applied: Applied[]; review: Review },
  record: (applied: Applied[]) => void,
): Promise<void> {
  const { root } = request.project.worktree
  const history = new Set(applied)
  const pending = new Set(review.pending)
  for (const step of review.migrations) {
    let entry = review.matches.get(step)
    const replace = (next: Applied): void => {
      if (entry) history.delete(entry)
      history.add((entry = next))
    }
    const note = (transaction?: string): void => {
      replace({ ...entryOf(root, step), transaction })
      record([...history])
    }
    if (pending.has(step)) {
      await runStep(request, step, { address, kept: { beforeCommit: note } })
      note()
    } else if (entry) {
      // It takes its new name. If it was edited, the entry goes on describing the version that ran.
      const content = entry.content ?? (entry.digest === step.digest ? entryOf(root, step).content : undefined)
      replace({ name: step.name, kind: step.kind, digest: entry.digest, inputs: step.inputs, content })
    }
  }
  record([...history])
}
