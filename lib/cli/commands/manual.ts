import { once } from 'node:events'
import { relative } from 'node:path'
import { factsOf } from '../../errors/error.ts'
import { Session, type SessionOptions } from '../../manual/session.ts'
import { withRun } from '../../ownership/run.ts'
import { sweepDeadOwners } from '../../ownership/sweep/sweep.ts'
import { openProject } from '../../setup/open-project.ts'
import { findWorktree } from '../../worktree/worktree.ts'
import { actionsOf, perform, present } from '../manual/actions.ts'
import { typedLines } from '../manual/prompt.ts'
import { answer, err, hintLine, narrate, out, printError } from '../print.ts'
import { withProgress } from '../progress.ts'
import { printStack } from '../stack-text.ts'

interface Flags {
  mode?: string
  seed?: string
  browser: boolean
  headless?: boolean
  video?: boolean
  keep?: boolean
}

/** Seconds within which two SIGINTs are one Ctrl-C: npm passes on the one that the terminal sent it too. */
const SAME_INTERRUPT = 1

export async function run({
  mode,
  seed,
  browser,
  headless = false,
  video = false,
  keep = false,
}: Flags): Promise<void> {
  const worktree = findWorktree()
  const project = await withProgress(async (progress) => {
    await sweepDeadOwners()
    return openProject(worktree, mode, progress)
  })
  await withRun(project, async (scope) => {
    const ending = new AbortController()
    const options: SessionOptions = { scope, seed, keep, ending, browser: browser ? { headless, video } : undefined }
    // Until there is evidence to save, a signal may simply end this process: all that it owns ends with it.
    const session = await withProgress((progress) => Session.start(project, options, progress))
    try {
      await runPrompt(session)
    } finally {
      ending.abort()
      await session.close()
    }
    if (session.evidence.exists) answer(`${out.green('✓')} The evidence is in ${relative('.', session.evidence.dir)}`)
    if (!keep) return
    printStack(session.underTest.stack.view, false)
    narrate(hintLine(err, 'It is kept. To end it, run harness sweep --all'))
  })
}

async function runPrompt(session: Session): Promise<void> {
  const { ending } = session.options
  const ended = once(ending.signal, 'abort').then(() => process.uptime())
  process.on('SIGINT', () => {
    // On a terminal, Ctrl-C is meant for the program that the tester is running, if there is one.
    if (process.stdin.isTTY && session.runsCommand) return
    const now = process.uptime()
    // A second Ctrl-C exits without saving the evidence. The guardian then cleans up.
    void ended.then((first) => now - first > SAME_INTERRUPT && process.exit(130))
    ending.abort()
  })
  for (const signal of ['SIGTERM', 'SIGHUP']) process.on(signal, () => ending.abort())
  // A closed terminal must not cut the saving short.
  for (const stream of [process.stdin, process.stderr]) stream.on('error', () => ending.abort())

  const attempt = (action: Promise<void>): Promise<unknown> =>
    Promise.race([action, ended]).catch((error: unknown) => ending.signal.aborted || printError(factsOf(error), false))
  await attempt(present(session))
  if (process.stdin.isTTY) narrate(err.dim('Enter help for the commands, and quit to end.'))
  const lines = typedLines(ending.signal, Object.keys(actionsOf(session)))
  for await (const line of lines) await attempt(perform(session, line))
}
