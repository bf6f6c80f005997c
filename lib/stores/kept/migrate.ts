import { checkoutStamp, keyOf } from '../../worktree/digests.ts'
import type { DigestedStep } from '../steps/recipe.ts'
import { runStep } from '../steps/run.ts'
import { runsCode } from '../steps/step.ts'
import type { Address, CopyRequest } from '../store.ts'
import type { Differences } from './differences.ts'
import { compareHistory, contentOf, entryOf, type Applied, type Comparison } from './history.ts'
import type { DataRecord } from './record.ts'
import { reviewToolFiles, toolFilesOf } from './tool-files.ts'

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
  const isUnsure = data.applied.some(({ transaction }) => transaction) || (!data.toolFiles && migrations.some(runsCode))
  return { ...comparison, migrations, key, needsComparing, isDue: needsComparing || isUnsure || pending.length > 0 }
}

/** A program that may read anything gives no sure sign of new migrations, so any checkout, rebase or merge counts as one. */
export function migrationsKey({ project: { worktree } }: CopyRequest, migrations: DigestedStep[]): string {
  const steps = migrations.map((step) => (step.readsAnything ? [step.name, step.digest] : step))
  return keyOf([
    steps,
    migrations.some((step) => step.readsAnything) && worktree.git && checkoutStamp(worktree.git.dir),
  ])
}

/** The entries without those whose commit was announced but never happened. */
export async function settled<T extends Pick<Applied, 'transaction'>>(
  { store }: CopyRequest,
  address: Address,
  entries: T[] = [],
): Promise<T[]> {
  const kept: T[] = []
  for (const entry of entries) {
    const isLost = entry.transaction && (await store.hasCommitted?.(address, entry.transaction)) === false
    if (!isLost) kept.push({ ...entry, transaction: undefined })
  }
  return kept
}

/**
 * Takes kept data forward, and adds to `found` how its history differs from the branch's. `save` changes `data`, and
 * the record on disk.
 */
export async function migrate(
  request: CopyRequest,
  address: Address,
  { data, review, found }: { data: DataRecord; review: Review; found: Differences },
  save: (changes: Partial<DataRecord>) => void,
): Promise<void> {
  const { root } = request.project.worktree
  const history = new Set(data.applied)
  const pending = new Set(review.pending)
  const tool = review.migrations.find(runsCode)
  const now = toolFilesOf(root, tool?.inputs ?? [])
  const { files, extra, repeats } = await reviewToolFiles(request.store, address, (tool && data.toolFiles) ?? now, now)
  found.extra.push(...extra)
  for (const step of review.migrations) {
    if (step === tool && repeats.length > 0) {
      const cause = `${tool.name}, which would repeat ${repeats.join(' and ')}`
      request.progress.notice(`Not running ${cause}`)
      found.missing.push(`a run of ${cause}`)
      found.remedy = "To keep the data, give that migration its old name again, or its new one in the tool's own table"
      break
    }
    // A tool that fails or is killed may have applied some of them.
    if (step === tool) save({ toolFiles: files })
    let entry = review.matches.get(step)
    const replace = (next: Applied): Applied[] => {
      if (entry) history.delete(entry)
      return [...history.add((entry = next))]
    }
    if (pending.has(step)) {
      const beforeCommit = (transaction?: string): void =>
        save({ applied: replace({ ...entryOf(root, step), transaction }) })
      await runStep(request, step, {
        address,
        kept: { beforeCommit, parts: data.parts ?? [], saveParts: (parts) => save({ parts }) },
      })
      save({ applied: replace(entryOf(root, step)), parts: data.parts?.filter(({ name }) => name !== step.name) })
    } else if (entry) {
      // It takes its new name. If it was edited, the entry goes on describing the version that ran.
      const content = entry.content ?? (entry.digest === step.digest ? entryOf(root, step).content : undefined)
      replace({ name: step.name, kind: step.kind, digest: entry.digest, content })
    }
  }
  save({ applied: [...history] })
  found.extra.push(...(data.parts ?? []).map(({ name }) => `part of migration ${name}`))
}
