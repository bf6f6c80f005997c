import { execa } from 'execa'
import { inheritedVariables } from '../../env/inherited.ts'
import { environmentOf } from '../../env/variables.ts'
import { factsOf } from '../../errors/error.ts'
import { worktreeDir } from '../../ownership/folders.ts'
import { MARK_VARIABLE } from '../../ownership/marks.ts'
import { requireReachable } from '../../ownership/sandbox.ts'
import { useStack } from '../../ownership/users.ts'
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
  if (isInsideStackOf(worktree)) return hand(command, process.env)
  // It adds no mark, but what a test run starts through it is still that run's.
  const mark = { [MARK_VARIABLE]: process.env[MARK_VARIABLE] }
  const runWith = (variables: Variables): Promise<void> =>
    hand(command, { ...withLocalBin(variables, worktree.root, process.cwd()), ...mark })
  await useStack(worktreeDir(worktree), 'harness exec', async () => {
    if (currentSandbox() && !runningStack(worktree)) {
      const { lendStack } = await import('../../stack/lend.ts')
      const lent = await withProgress((progress) => lendStack(worktree, progress))
      return runWith(lent.variables).finally(() => withProgress(lent.stop))
    }
    const { live, owner } = await usableStack(worktree)
    await requireReachable(owner)
    if (live.differences?.missing.length) warn(missingText(live.differences))
    await runWith(environmentOf(live.variables, inheritedVariables()))
  })
}

/** Runs the command as if in this process's place: with its streams, signals and exit code. */
async function hand([file = '', ...args]: string[], env: NodeJS.ProcessEnv): Promise<void> {
  const child = execa(file, args, {
    env,
    extendEnv: false,
    stdio: 'inherit',
    reject: false,
    cleanup: false,
    forceKillAfterDelay: false,
  })
  const pass = (signal: NodeJS.Signals): void => {
    // A terminal sends these two to the command itself.
    if (!process.stdin.isTTY || (signal !== 'SIGINT' && signal !== 'SIGQUIT')) child.kill(signal)
  }
  for (const name of PASSED_ON) process.on(name, pass)
  const { exitCode, signal, code } = await child
  for (const name of PASSED_ON) process.off(name, pass)
  process.exitCode = signal ? exitCodeFor(signal) : (exitCode ?? (code === 'ENOENT' ? 127 : 126))
  if (signal || exitCode !== undefined) return
  const message = code === 'ENOENT' ? `There is no command ${file}` : `${file} can't be run (${code})`
  printError({ code: 'no-command', message, hint: "For pipes and variables, run harness exec -- sh -c '…'" }, false)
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
