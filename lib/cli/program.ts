import { Command, CommanderError } from 'commander'
import { version } from '../../package.json'
import { codeOf, factsOf, type ErrorFacts } from '../errors/error.ts'
import { keepOutput } from '../process/keep-output.ts'
import type { SupervisorProcess } from '../stack/spawn.ts'
import { addSetupCommands } from './groups/set-up.ts'
import { addStackCommands } from './groups/stacks.ts'
import { addTestCommands } from './groups/tests.ts'
import { aimHintsAt, narrate, printError } from './print.ts'

/** A file in groups/ defines each group in the help. A command's code is loaded only when it runs. */
export function createProgram(spawned?: SupervisorProcess): Command {
  const program = new Command('harness')
    .description('An isolated, seeded stack for every git worktree, and nothing left behind.')
    .version(version)
    .option('-C <worktree>', 'act on another worktree, by its name, branch or folder')
    .hook('preSubcommand', (self) => enter(self.opts().C))
    .enablePositionalOptions()
    .helpCommand(false)
    .exitOverride()
    .configureOutput({ outputError: () => {} })
  addStackCommands(program, spawned)
  addTestCommands(program)
  addSetupCommands(program)
  return program
}

export async function main(args: string[], spawned?: SupervisorProcess): Promise<void> {
  keepOutput()
  // The reader has gone, as in `harness logs | head`. Exiting is safe: all that this process owns ends with it.
  process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? process.exitCode : 1))
  // Left to itself, Node would first take its heap apart.
  process.once('beforeExit', () => process.exit())
  const program = createProgram(spawned)
  let command: Command | undefined
  program.hook('preSubcommand', (_, chosen) => void (command = chosen))
  try {
    await program.parseAsync(args, { from: 'user' })
  } catch (error) {
    if (error instanceof CommanderError && /^commander\.(help|version)/.test(error.code)) {
      process.exitCode = error.exitCode && 2
      return
    }
    const facts = error instanceof CommanderError ? usageFacts(error, command) : await explained(error)
    printError(
      facts,
      command && !(error instanceof CommanderError) ? Boolean(command.opts().json) : args.includes('--json'),
    )
    if (process.env.HARNESS_DEBUG && error instanceof Error) narrate(error.stack ?? '')
    const notReady = command?.name() === 'status' && facts.code === 'owner-unknown'
    process.exitCode = facts.code === 'usage' || facts.code === 'config' ? 2 : notReady ? 3 : 1
  }
}

async function enter(name: string | undefined): Promise<void> {
  if (name === undefined) return
  const folder = await (await import('../worktree/choose.ts')).folderNamed(name)
  process.chdir(folder)
  process.env.PWD = folder
  aimHintsAt(name)
}

function usageFacts(error: CommanderError, command: Command | undefined): ErrorFacts {
  const [fault = '', suggestion] = error.message.replace(/^error: /, '').split('\n')
  const help = `To see the usage, run harness ${command ? `${command.name()} ` : ''}--help`
  return {
    code: 'usage',
    message: fault.charAt(0).toUpperCase() + fault.slice(1),
    hint: suggestion?.slice(1, -1) ?? help,
  }
}

async function explained(error: unknown): Promise<ErrorFacts> {
  return (await import('../ownership/sandbox.ts')).explainedBySandbox(factsOf(error))
}
