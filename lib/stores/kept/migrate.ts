import { checkoutStamp, keyOf } from '../../worktree/digests.ts'
import type { DigestedStep } from '../steps/recipe.ts'
import { runStep } from '../steps/run.ts'
import type { Kept } from '../steps/sql-file.ts'
import { runsCode } from '../steps/step.ts'
import type { CopyRequest, OpenStore, Target } from '../store.ts'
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
  /** The tool that was not run, and why. */
  held?: string
}

/** One of a stack's own stores, with its server running. */
export interface KeptStore extends OpenStore, Pick<Target, 'variables'> {
  data: DataRecord
  /** Changes `data`, and the record on disk. */
  save: (changes: Partial<DataRecord>) => void
}

/** Looks at the branch's migrations beside the data's record. It opens no database. */
export async function reviewMigrations(request: CopyRequest, data: DataRecord): Promise<Review> {
  const migrations = await request.migrations()
  const comparison = compareHistory(migrations, data.applied, (step) => contentOf(request, step))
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
export function migrationsKey(
  { project: { worktree } }: Pick<CopyRequest, 'project'>,
  migrations: DigestedStep[],
): string {
  const isUnsure = migrations.some(({ readsAnything }) => readsAnything)
  return keyOf([migrations, isUnsure && worktree.git && checkoutStamp(worktree.git.dir)])
}

/** Takes kept data forward, and adds to `review` what it learns of the data's history. */
export async function migrate({ request, address, variables, data, save }: KeptStore, review: Review): Promise<void> {
  const { root } = request.project.worktree
  const history = new Set(data.applied)
  const tool = review.migrations.find(runsCode)
  const now = toolFilesOf(root, review.migrations)
  const had = (tool && data.toolFiles) ?? now
  const { files, extra, repeats } = await reviewToolFiles(had, now, (...args) => request.store.dump?.(address, ...args))
  review.extra.push(...extra)
  // Knex and Alembic refuse data that is ahead of the branch, even if they have nothing to add to it.
  const isAhead = extra.length > 0 && !data.isToolCutOff && Object.keys(now).every((name) => now[name] === had[name])
  for (const step of review.migrations) {
    if (step === tool && repeats.length > 0) {
      review.held = `${tool.name}, which would repeat ${repeats.join(' and ')}`
      request.progress.notice(`Not running ${review.held}`)
      break
    }
    // A tool that fails or is killed may have applied some of them.
    if (step === tool) save({ toolFiles: files, isToolCutOff: true })
    let entry = review.matches.get(step)
    const replace = (next: Applied): void => {
      if (entry) history.delete(entry)
      history.add((entry = next))
    }
    const note = (transaction?: string): void => {
      replace({ ...entryOf(request, step), transaction })
      const parts = transaction ? data.parts : data.parts?.filter(({ name }) => name !== step.name)
      save({ applied: [...history], parts })
    }
    if (isAhead && entry && runsCode(step)) note()
    else if (review.pending.includes(step)) {
      const kept: Kept = { beforeCommit: note, parts: data.parts ?? [], saveParts: (parts) => save({ parts }) }
      await runStep(request, step, { address, variables, kept })
      note()
    } else if (entry) {
      // It takes its new name. If it was edited, the entry goes on describing the version that ran.
      const content = entry.content ?? (entry.digest === step.digest ? entryOf(request, step).content : undefined)
      replace({ name: step.name, kind: step.kind, digest: entry.digest, content })
    }
  }
  save({ applied: [...history], isToolCutOff: review.held ? data.isToolCutOff : false })
  review.extra.push(...new Set(data.parts?.map(({ name }) => `part of migration ${name}`)))
}
