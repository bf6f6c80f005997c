import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { printStarted, upAfterSweep } from './up.ts'

export async function run(services: string[], { json }: JsonFlag): Promise<void> {
  printStarted(await upAfterSweep(findWorktree(), { services, restart: true }), json)
}
