import { readConfig } from '../../config/read.ts'
import { rejectIn, validate } from '../../config/validate.ts'
import { HarnessError } from '../../errors/error.ts'
import { unless } from '../../errors/expected.ts'
import { hidePasswords } from '../../errors/secrets.ts'
import type { Swept } from '../../ownership/sweep/decide.ts'
import { sweep } from '../../stack/sweep.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, explanation, out } from '../print.ts'
import { withProgress } from '../progress.ts'

interface Flags extends JsonFlag {
  dryRun?: boolean
  all?: boolean
  global?: boolean
  purge?: boolean
  missing?: boolean
}

const WORDS = {
  cleaned: ['Cleaned up', 'Would clean up'],
  stopped: ['Stopped', 'Would stop'],
  removed: ['Removed', 'Would remove'],
  left: ['Left', 'Would leave'],
  failed: ['Could not sweep', 'Could not sweep'],
}

export async function run({ json, dryRun = false, all, global, purge, missing }: Flags): Promise<void> {
  if (missing && !purge)
    throw misuse('--missing', '--purge', 'To see what that would delete, run harness sweep --purge --missing --dry-run')
  if (global && !all) throw misuse('--global', '--all', 'Run harness sweep --all --global')
  if (purge && !all && !missing)
    throw misuse(
      '--purge',
      '--all or --missing',
      'To see what it would delete here, run harness sweep --all --purge --dry-run',
    )
  const reach = global ? 'global' : all ? findWorktree() : undefined
  const swept = await withProgress(async (progress) => {
    progress.waiting('stacks to stop')
    const here = unless(['usage', 'worktree-broken'], () => findWorktree())
    return sweep({ dryRun, all: reach, purge, missing, here, usesCompose: await usesCompose() })
  })
  if (swept.some(({ action }) => action === 'failed')) process.exitCode = 1
  if (json) return answerJson({ dryRun, swept })
  answer(
    ...(swept.length > 0 ? swept.flatMap((entry) => linesOf(entry, dryRun)) : [`${out.green('✓')} Nothing to sweep`]),
  )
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

function misuse(flag: string, needed: string, hint: string): HarnessError {
  return new HarnessError({ code: 'usage', message: `${flag} goes with ${needed}`, hint })
}

function linesOf({ action, name, reason, hint }: Swept, dryRun: boolean): string[] {
  const glyph = action === 'failed' ? out.red('✗') : action === 'left' || dryRun ? out.dim('○') : out.green('✓')
  const line = `${glyph} ${WORDS[action][Number(dryRun)]} ${out.bold(name)}: ${hidePasswords(reason)}`
  return [line, ...explanation(out, { hint })]
}
