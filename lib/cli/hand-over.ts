import { execa } from 'execa'
import { exitCodeFor } from '../process/ending.ts'
import { printError } from './print.ts'

const PASSED_ON = ['SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGHUP'] as const

/** Runs the command as if in this process's place: with its streams, signals and exit code. Returns whether a signal came. */
export async function handOver([file = '', ...args]: string[], env: NodeJS.ProcessEnv, cwd?: string): Promise<boolean> {
  const child = execa(file, args, {
    cwd,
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
