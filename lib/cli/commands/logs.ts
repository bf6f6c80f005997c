import { stripVTControlCharacters } from 'node:util'
import { requireKnown } from '../../config/choose.ts'
import { HarnessError } from '../../errors/error.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { loggedServices, LogReader, newest, type LogLine } from '../../stack/logs.ts'
import { readStackIfSound } from '../../supervisor/record.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { follow, logPrinter } from '../log-text.ts'
import { warn } from '../print.ts'

type Flags = JsonFlag & { follow?: boolean; lines?: number; errors?: boolean; since?: string; grep?: string }

const SECONDS: Record<string, number> = { ms: 0.001, '': 1, s: 1, m: 60, h: 3600, d: 86_400 }

export async function run(services: string[], flags: Flags): Promise<void> {
  const since = flags.since === undefined ? '' : timeOf(flags.since)
  const pattern = flags.grep === undefined ? undefined : patternOf(flags.grep)
  const worktree = findWorktree()
  const dir = worktreeDir(worktree)
  const configured = readStackIfSound(dir)?.services.map(({ name }) => name) ?? []
  const known = [...new Set([...configured, ...loggedServices(dir)])]
  if (known.length > 0) requireKnown('service', services, known)
  else warn('This worktree has no logs yet. To start its stack, run harness up')
  const reader = new LogReader(dir, services)
  const wanted = (time: string, text: string): boolean =>
    time >= since && (pattern?.test(text.includes('\x1b') ? stripVTControlCharacters(text) : text) ?? true)
  if (flags.errors) return (await import('../log-errors.ts')).printErrors(reader, worktree.root, wanted, flags)
  const print = logPrinter(services.length > 0 ? services : known, flags.json)
  const select = (lines: LogLine[]): LogLine[] => lines.filter(({ time, text }) => wanted(time, text))
  await print(newest(select(reader.read(pattern ? Infinity : flags.lines)), flags.lines ?? Infinity))
  if (flags.follow)
    await follow(
      reader,
      (lines) => print(select(lines)),
      () => true,
    )
}

/** As the logs write times, so that they compare as text. */
function timeOf(since: string): string {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?)(ms|[smhd]?)$/.exec(since) ?? []
  const time = amount
    ? Date.now() - Number(amount) * (SECONDS[unit] ?? 1) * 1000
    : /^\d{4}-\d\d-\d\d/.test(since)
      ? Date.parse(since)
      : NaN
  if (!Number.isNaN(time)) return new Date(Math.max(0, time)).toISOString()
  throw new HarnessError({
    code: 'usage',
    message: `--since ${since} is not a time`,
    hint: 'Write an age such as 30s, 5m or 2h, or a time such as 2030-01-31T09:00',
  })
}

function patternOf(source: string): RegExp {
  try {
    return new RegExp(source, 'm')
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error
    throw new HarnessError({
      code: 'usage',
      message: `--grep: ${error.message}`,
      hint: 'To match one of ( ) [ ] * + ? itself, put \\ before it',
    })
  }
}
