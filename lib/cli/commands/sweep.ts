import { readConfig } from '../../config/read.ts'
import { rejectIn, validate } from '../../config/validate.ts'
import { HarnessError } from '../../errors/error.ts'
import { hidePasswords } from '../../errors/passwords.ts'
import { sweep, type Swept } from '../../ownership/sweep.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, out } from '../print.ts'
import { withProgress } from '../progress.ts'

interface Flags extends JsonFlag {
  dryRun?: boolean
  all?: boolean
  global?: boolean
  purge?: boolean
}

const WORDS = {
  cleaned: ['Cleaned up', 'Would clean up'],
  stopped: ['Stopped', 'Would stop'],
  removed: ['Removed', 'Would remove'],
  left: ['Left', 'Would leave'],
  failed: ['Could not sweep', 'Could not sweep'],
}

export async function run({ json, dryRun = false, all, global, purge }: Flags): Promise<void> {
  if (!all && (global || purge)) {
    const flag = global ? '--global' : '--purge'
    throw new HarnessError({
      code: 'usage',
      message: `${flag} goes with --all`,
      hint: `Run harness sweep --all ${flag}`,
    })
  }
  const reach = global ? 'global' : all ? findWorktree() : undefined
  const swept = await withProgress(async (progress) => {
    progress.waiting('stacks to stop')
    return sweep({ dryRun, all: reach, purge, usesCompose: await usesCompose() })
  })
  if (swept.some(({ action }) => action === 'failed')) process.exitCode = 1
  if (json) return answerJson({ dryRun, swept })
  answer(...(swept.length > 0 ? swept.map((entry) => lineOf(entry, dryRun)) : [`${out.green('✓')} Nothing to sweep`]))
}

/** A sweep must work from anywhere, whatever state the config there is in. */
async function usesCompose(): Promise<boolean> {
  try {
    const found = await readConfig(findWorktree().root)
    const { services, modes = {} } = validate(found?.content ?? {}, rejectIn(''))
    const all = [services, ...Object.values(modes).map((mode) => mode.services)].flatMap((map) =>
      Object.values(map ?? {}),
    )
    return all.some((service) => typeof service === 'object' && service?.compose)
  } catch (error) {
    if (error instanceof HarnessError) return false
    throw error
  }
}

function lineOf({ action, name, reason }: Swept, dryRun: boolean): string {
  const glyph = action === 'failed' ? out.red('✗') : action === 'left' || dryRun ? out.dim('○') : out.green('✓')
  return `${glyph} ${WORDS[action][Number(dryRun)]} ${out.bold(name)}: ${hidePasswords(reason)}`
}
