import { openProject } from '../../setup/open-project.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, duration, out } from '../print.ts'
import { withProgress } from '../progress.ts'

export async function run({ json, mode }: JsonFlag & { mode?: string }): Promise<void> {
  const { name, worktree } = await withProgress((progress) => openProject(findWorktree(), mode, progress))
  if (json) return answerJson({ project: name, worktree: worktree.name, path: worktree.root })
  answer(`${out.green('✓')} ${out.bold(`${name}/${worktree.name}`)} is set up (${duration(process.uptime())})`)
}
