import { reset } from '../../stack/reset.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { withProgress } from '../progress.ts'
import { printStarted } from './up.ts'

export async function run(seed: string | undefined, { json, mode }: JsonFlag & { mode?: string }): Promise<void> {
  const started = await withProgress((progress) => reset(findWorktree(), { seed, mode }, progress))
  printStarted(started, json)
}
