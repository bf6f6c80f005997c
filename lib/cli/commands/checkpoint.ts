import { loadProject } from '../../config/load.ts'
import { HarnessError } from '../../errors/error.ts'
import { sizeOf, sizeText } from '../../home/size.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { deleteCheckpoint, saveCheckpoint } from '../../stack/checkpoints/checkpoint.ts'
import { checkpointsOf, type Checkpoint } from '../../stack/checkpoints/saved.ts'
import { lastProject } from '../../stack/forecast.ts'
import { keptSeed } from '../../stores/kept/seed.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, duration, hintLine, out, table } from '../print.ts'
import { withProgress } from '../progress.ts'

type Flags = JsonFlag & { mode?: string; delete?: boolean }

interface CheckpointView extends Pick<Checkpoint, 'name' | 'kind'> {
  savedAt: string
  seed: string | null
  /** Of its files, without what it has on a server or in volumes. */
  bytes: number
}

const NOTES = { named: '', replaced: 'replaced by a reset', overwritten: 'its name was used again' }

export async function run(name: string | undefined, { json, ...flags }: Flags): Promise<void> {
  if (name === undefined && flags.delete) {
    const hint = 'To list them, run harness checkpoint'
    throw new HarnessError({ code: 'usage', message: "--delete needs a checkpoint's name", hint })
  }
  const worktree = findWorktree()
  const { mode } = await (flags.mode === undefined ? lastProject(worktree) : loadProject(worktree, flags.mode))
  if (name === undefined) return list(mode, checkpointsOf(worktreeDir(worktree), mode).map(viewOf), json)
  if (flags.delete) {
    await withProgress((progress) => deleteCheckpoint(worktree, { name, mode }, progress))
    return json ? answerJson({ mode, deleted: name }) : answer(`${out.green('✓')} ${out.bold(name)} is deleted`)
  }
  const saved = viewOf(await withProgress((progress) => saveCheckpoint(worktree, { name, mode }, progress)))
  if (json) return answerJson({ mode, ...saved })
  answer(
    `${out.green('✓')} ${out.bold(name)} is saved in ${duration(process.uptime())}`,
    hintLine(out, `To return to it, run harness reset --to ${name}${flags.mode ? ` --mode ${mode}` : ''}`),
  )
}

function list(mode: string, checkpoints: CheckpointView[], json: boolean | undefined): void {
  if (json) return answerJson({ mode, checkpoints })
  if (checkpoints.length === 0)
    return answer('There are no checkpoints', hintLine(out, 'To save one, run harness checkpoint NAME'))
  const rows = checkpoints.map(({ name, kind, savedAt, bytes }) => [
    name,
    `${duration((Date.now() - Date.parse(savedAt)) / 1000)} ago`,
    sizeText(bytes),
    out.dim(NOTES[kind]),
  ])
  answer(...table(rows))
}

function viewOf({ name, kind, savedAt, path }: Checkpoint): CheckpointView {
  const seed = keptSeed(path)?.name ?? null
  return { name, kind, savedAt: new Date(savedAt).toISOString(), seed, bytes: sizeOf(path) }
}
