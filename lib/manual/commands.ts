import { execa } from 'execa'
import { requireKnown } from '../config/choose.ts'
import { HarnessError } from '../errors/error.ts'
import { newNonce } from '../home/nonce.ts'
import { endingOf, exitCodeFor } from '../process/ending.ts'
import { quote, withLocalBin } from '../process/shell.ts'
import { until } from '../process/until.ts'
import type { Session } from './session.ts'

/** Runs the project's `manual.mint`, and returns the token: the last line that it prints. */
export async function mint(session: Session, args: string[]): Promise<string> {
  const command = session.project.manual.mint
  if (!command) {
    const hint = 'Set manual.mint in the config to a command that prints a sign-in token, then enter reset'
    throw new HarnessError({ code: 'config', message: 'The project has no mint command', hint })
  }
  const output = await runShell(session, 'manual.mint', withArguments(command, args), 'pipe')
  const token = output.trim().split('\n').at(-1)?.trim()
  if (!token) {
    const hint = 'It must print the token as the last line of its standard output'
    throw new HarnessError({ code: 'command-failed', message: 'manual.mint printed no token', hint })
  }
  session.evidence.conceal(token)
  return token
}

export async function runHelper(session: Session, name: string, args: string[]): Promise<void> {
  const { helpers } = session.project.manual
  requireKnown('helper', [name], Object.keys(helpers))
  await runShell(session, `The helper ${name}`, withArguments(helpers[name] ?? '', args))
}

/** Runs a shell command with the stack's variables, on the terminal if there is one, and ends what it leaves running. */
export async function runShell(
  session: Session,
  what: string,
  command: string,
  stdout: 'inherit' | 'pipe' = 'inherit',
): Promise<string> {
  const { scope } = session.options
  const { root } = session.project.worktree
  const name = `command-${newNonce()}`
  const child = execa('sh', ['-c', command], {
    cwd: root,
    env: { ...withLocalBin(session.underTest.env, root), ...scope.markFor(name) },
    extendEnv: false,
    // Piped stdin holds the session's next commands, so this command must not read it.
    stdio: [process.stdin.isTTY ? 'inherit' : 'ignore', stdout, 'inherit'],
    reject: false,
  })
  session.runsCommand = true
  let interrupted = false
  const onInterrupt = (): void => void (interrupted = true)
  process.on('SIGINT', onInterrupt)
  // Wait for the command's exit, not for the end of its output, which a background child can hold open.
  await new Promise((resolve) => child.once('exit', resolve).once('error', resolve))
  await scope.end([name])
  // The command may die of a Ctrl-C before this process hears the same one, which must not end the session.
  if (child.signalCode === 'SIGINT' || child.exitCode === exitCodeFor('SIGINT'))
    await until(() => interrupted, { timeout: 1 })
  process.off('SIGINT', onInterrupt)
  session.runsCommand = false
  const { failed, exitCode, signal, stdout: output } = await child
  // The shell reports a Ctrl-C even when its program, such as psql, handled it and went on.
  if (!failed || signal === 'SIGINT') return output ?? ''
  throw new HarnessError({ code: 'command-failed', message: `${what} ${endingOf(exitCode, signal)}` })
}

function withArguments(command: string, args: string[]): string {
  return [command.trimEnd(), ...args.map(quote)].join(' ')
}
