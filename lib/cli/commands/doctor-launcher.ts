import { checkLaunchers, type Report } from '../../doctor/launcher/contract.ts'
import { hidePasswords } from '../../errors/secrets.ts'
import { openProject } from '../../setup/open-project.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import type { JsonFlag } from '../define.ts'
import { findingLines } from '../finding-text.ts'
import { answer, answerJson, out } from '../print.ts'
import { withProgress } from '../progress.ts'

export async function run({ json, mode }: JsonFlag & { mode?: string }): Promise<void> {
  const reports = await withProgress(async (progress) =>
    checkLaunchers(await openProject(findWorktree(), mode, progress), progress),
  )
  const findings = reports.flatMap(({ findings: own, ...subject }) =>
    own.map(({ hint = null, detail = [], ...finding }) => ({ ...subject, ...finding, hint, detail })),
  )
  const ok = findings.every(({ level }) => level !== 'problem')
  if (!ok) process.exitCode = 1
  if (json) answerJson({ ok, findings })
  else answer(...reports.flatMap(linesOf).map(hidePasswords))
}

function linesOf({ service, seed, findings }: Report): string[] {
  return [
    `${out.bold(service)}${seed ? ` (seed ${seed})` : ''}`,
    ...findings.flatMap(findingLines).map((line) => `  ${line}`),
  ]
}
