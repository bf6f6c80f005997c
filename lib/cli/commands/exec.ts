import { execa } from 'execa'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf } from '../../env/variables.ts'
import { factsOf } from '../../errors/error.ts'
import { isHomeWritable } from '../../home/paths.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { MARK_VARIABLE } from '../../ownership/marks.ts'
import { requireReachable } from '../../ownership/sandbox.ts'
import { othersDone, useStack } from '../../ownership/users.ts'
import { exitCodeFor } from '../../process/ending.ts'
import { currentSandbox } from '../../process/sandbox.ts'
import { withLocalBin, type Variables } from '../../process/shell.ts'
import { isEstablished, isInsideStackOf, runningStack } from '../../stack/status.ts'
import { stateOf, type RunningStack } from '../../stack/view.ts'
import { findWorktree, type Worktree } from '../../worktree/worktree.ts'
import { printError, warn } from '../print.ts'
import { withProgress } from '../progress.ts'
import { missingText } from '../stack-text.ts'

const PASSED_ON = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'] as const

export async function run(command: string[]): Promise<void> {
  const worktree = findWorktree()
  // A migration script that wraps itself in `harness exec` must reach the database that it was started for.
  if (isInsideStackOf(worktree)) {
    await hand(command, process.env)
    return
  }
  // It adds no mark, but what a test run starts through it is still that run's.
  const mark = { [MARK_VARIABLE]: process.env[MARK_VARIABLE] }
  const runWith = (variables: Variables): Promise<boolean> =>
    hand(command, { ...mark, ...withLocalBin(variables, worktree.root, process.cwd()) })
  const dir = worktreeDir(worktree)
  await useStack(dir, 'harness exec', async () => {
    const lent =
      currentSandbox() &&
      (await withProgress(async (progress) => (await import('../../stack/lend.ts')).lendStack(worktree, progress)))
    if (lent) {
      try {
        const wasInterrupted = await runWith(lent.variables)
        if (!wasInterrupted && isHomeWritable()) await withProgress((progress) => othersDone(dir, progress))
      } finally {
        await lent.stop()
      }
      return
    }
    const { live, owner } = await usableStack(worktree)
    await requireReachable(owner)
    if (live.differences?.missing.length) warn(missingText(live.differences))
    await runWith(environmentOf(live.variables, inheritedVariables()))
  })
}

/** Runs the command as if in this process's place: with its streams, signals and exit code. Returns whether a signal came. */
async function hand([file = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<boolean> {
  const child = execa(file, args, {
    env,
    extendEnv: false,
    stdio: 'inherit',
    reject: false,
    cleanup: false,
    forceKillAfterDelay: false,
  })
  let wasInterrupted = false
  const pass = (signal: NodeJS.Signals): void => {
    wasInterrupted = true
    // A terminal sends these two to the command itself.
    if (!process.stdin.isTTY || (signal !== 'SIGINT' && signal !== 'SIGQUIT')) child.kill(signal)
  }
  for (const name of PASSED_ON) process.on(name, pass)
  const { exitCode, signal, code } = await child
  for (const name of PASSED_ON) process.off(name, pass)
  process.exitCode = signal ? exitCodeFor(signal) : (exitCode ?? (code === 'ENOENT' ? 127 : 126))
  if (signal || exitCode !== undefined) return wasInterrupted
  const message = code === 'ENOENT' ? `There is no command ${file}` : `${file} can't be run (${code})`
  printError({ code: 'no-command', message, hint: "For pipes and variables, run harness exec -- sh -c '…'" }, false)
  return wasInterrupted
}

/** A service that won't start again is no reason to refuse the command, which may be there to find out why. */
async function usableStack(worktree: Worktree): Promise<RunningStack> {
  const running = runningStack(worktree)
  if (running && stateOf(running) === 'ready') return running
  const { upAfterSweep } = await import('./up.ts')
  try {
    return (await upAfterSweep(worktree, { keepOnFailure: true })).stack
  } catch (error) {
    const degraded = runningStack(worktree)
    if (!degraded || !isEstablished(degraded)) throw error
    warn(`The stack is degraded: ${factsOf(error).message}`)
    return degraded
  }
}
