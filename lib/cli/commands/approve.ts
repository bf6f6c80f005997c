import { createInterface } from 'node:readline/promises'
import { isatty } from 'node:tty'
import { loadProject } from '../../config/load.ts'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { expecting } from '../../errors/expected.ts'
import { writableWorktreeDir } from '../../ownership/folders.ts'
import { pinsAt, propose, writePins } from '../../runner/approvals/approve.ts'
import { smallerRuns } from '../../runner/approvals/left-out.ts'
import { differences, PINS_FILE, readPins } from '../../runner/approvals/pins.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { answer, answerJson, hintLine, narrate, out, plural } from '../print.ts'

type Flags = JsonFlag & { yes?: boolean; check?: boolean; base?: string }

export async function run(globs: string[], flags: Flags): Promise<void> {
  if (flags.check ? globs.length > 0 : flags.base !== undefined) {
    const message = flags.check ? '--check takes no files: it checks all that is pinned' : '--base goes with --check'
    throw new HarnessError({ code: 'usage', message, hint: 'Run harness approve --check [--base REF]' })
  }
  const project = await loadProject(findWorktree())
  await (flags.check ? check(project, flags) : approve(project, globs, flags))
}

async function approve(project: Project, globs: string[], { yes, json }: Flags): Promise<void> {
  const { pins, changes: repinned } = await propose(project, globs, process.cwd())
  const runs = smallerRuns(writableWorktreeDir(project.worktree))
  const changes = [...repinned, ...runs.changes]
  if (changes.length > 0) {
    if (!yes) await confirm(changes)
    writePins(project.worktree.root, pins)
    runs.accept()
  }
  const files = Object.keys(pins.files)
  if (json) return answerJson({ files, commands: pins.commands, changes })
  const next =
    repinned.length > 0
      ? `Commit ${PINS_FILE}`
      : changes.length > 0
        ? 'The pins stay as they are'
        : 'Nothing has changed'
  answer(`${out.green('✓')} ${plural(files.length, 'file')} and the test command are approved. ${next}`)
}

async function confirm(changes: string[]): Promise<void> {
  if (!isatty(0) || !isatty(2)) {
    const hint = 'Whoever answers for the tests should run it on a terminal, or pass --yes'
    throw new HarnessError({
      code: 'usage',
      message: 'Approving needs confirmation',
      detail: changes.slice(0, 20),
      hint,
    })
  }
  narrate(...changes.map((change) => `  ${change}`))
  const terminal = createInterface({ input: process.stdin, output: process.stderr })
  const closed = new AbortController()
  terminal.once('close', () => closed.abort())
  const reply = await terminal.question('Approve? [y/N] ', { signal: closed.signal }).catch(expecting(['ABORT_ERR']))
  terminal.close()
  if (!/^y(?:es)?$/i.test(reply?.trim() ?? ''))
    throw new HarnessError({ code: 'declined', message: 'Nothing was approved' })
}

async function check(project: Project, { base, json }: Flags): Promise<void> {
  const { root } = project.worktree
  const pins = base === undefined ? readPins(root) : await pinsAt(root, base)
  const unapproved = pins ? await differences(pins, project) : []
  const files = Object.keys(pins?.files ?? {})
  const where = base === undefined ? '' : ` in ${base}`
  process.exitCode = unapproved.length > 0 ? 1 : 0
  if (json) return answerJson({ ok: unapproved.length === 0, files, unapproved })
  if (!pins) return answer(`${out.green('✓')} Nothing is pinned${where}`)
  if (unapproved.length === 0) {
    return answer(`${out.green('✓')} ${plural(files.length, 'file')} and the test command are as approved${where}`)
  }
  const hint = base === undefined ? 'have them reviewed and run harness approve' : `have them approved${where} first`
  answer(
    `${out.red('✗')} Tests that were approved${where} have changed`,
    ...unapproved.map((line) => `  ${line}`),
    hintLine(out, `Undo the changes, or ${hint}`),
  )
}
