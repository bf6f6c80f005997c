import { down, type DownOptions } from '../../ownership/down.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { setCause } from '../../supervisor/cause.ts'
import { readStackIfSound } from '../../supervisor/record.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, out, warn } from '../print.ts'
import { withProgress } from '../progress.ts'

export async function run(services: string[], { json, ...flags }: JsonFlag & DownOptions): Promise<void> {
  if (services.length > 0) return (await import('./down-services.ts')).run(services, { json, ...flags })
  const worktree = findWorktree()
  const dir = worktreeDir(worktree)
  const project = readStackIfSound(dir)?.project ?? worktree.repositoryName
  const { wasRunning, pending } = await withProgress((progress) => down(dir, flags, progress))
  setCause(dir, undefined)
  const purged = Boolean(flags.purge)
  if (json)
    return answerJson({
      id: worktree.id,
      project,
      worktree: worktree.name,
      state: 'stopped',
      wasRunning,
      purged,
      pending,
    })
  for (const resource of pending) warn(`A later sweep will release ${resource}`)
  const outcome = `${wasRunning ? 'is stopped' : 'was not running'}${purged ? ', and its data is deleted' : ''}`
  answer(`${out.green('✓')} ${out.bold(`${project}/${worktree.name}`)} ${outcome}`)
}
