import { HarnessError } from '../../errors/error.ts'
import { reset, type ResetOptions } from '../../stack/reset.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, hintLine, out } from '../print.ts'
import { withProgress } from '../progress.ts'
import { printStarted } from './up.ts'

export async function run(seed: string | undefined, { json, ...flags }: JsonFlag & ResetOptions): Promise<void> {
  if ([seed, flags.to, flags.from, flags.undo].filter((choice) => choice !== undefined).length > 1) {
    const message = 'A reset takes only one of a seed, --to, --from and --undo'
    throw new HarnessError({ code: 'usage', message, hint: 'To see the usage, run harness reset --help' })
  }
  const started = await withProgress((progress) => reset(findWorktree(), { ...flags, seed }, progress))
  const { replaced = null } = started
  printStarted(started, json, { replaced })
  if (replaced && !json)
    answer(hintLine(out, `The data from before is kept as ${replaced}. To bring it back, run harness reset --undo`))
}
