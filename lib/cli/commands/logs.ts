import { requireKnown } from '../../config/choose.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { loggedServices, LogReader } from '../../stack/logs.ts'
import { readStackIfSound } from '../../supervisor/record.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { follow, logPrinter } from '../log-text.ts'
import { warn } from '../print.ts'

export async function run(services: string[], flags: JsonFlag & { follow?: boolean; lines?: number }): Promise<void> {
  const dir = worktreeDir(findWorktree())
  const configured = readStackIfSound(dir)?.services.map(({ name }) => name) ?? []
  const known = [...new Set([...configured, ...loggedServices(dir)])]
  if (known.length > 0) requireKnown('service', services, known)
  else warn('This worktree has no logs yet. To start its stack, run harness up')
  const reader = new LogReader(dir, services)
  const print = logPrinter(services.length > 0 ? services : known, flags.json)
  await print(reader.read(flags.lines))
  if (flags.follow) await follow(reader, print, () => true)
}
