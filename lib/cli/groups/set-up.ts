import { Argument, Option, type Command } from 'commander'
import { AGENT_NAMES } from '../../init/agents/names.ts'
import { plain, reporting, wholeNumber } from '../define.ts'

export function addSetupCommands(program: Command): void {
  program.commandsGroup('Set-up:')

  reporting(program, 'init', 'read the repository, and write a config, bin/test and notes for agents', [
    'harness init --dry-run',
    'harness init --agent claude cursor',
    'harness init --example',
  ])
    .option('--dry-run', 'only say what would be written')
    .option('--example', 'lay out the example app')
    .addOption(new Option('--agent <name...>', "also add to these tools' settings").choices(AGENT_NAMES))
    .option('--outside-sandbox', 'with --agent: let bin/harness and bin/test, and so anything, leave its sandbox')
    .action(async (flags) => (await import('../commands/init.ts')).run(flags))

  reporting(program, 'setup', "copy a new worktree's ignored files and run setup, starting nothing", ['harness setup'])
    .option('--mode <mode>', 'the mode whose setup to run')
    .action(async (flags) => (await import('../commands/setup.ts')).run(flags))

  program
    .command('hook', { hidden: true })
    .description('answer a hook of Claude Code or Codex, whose payload is on stdin')
    .addArgument(new Argument('<event>').choices(['session-start', 'pre-tool-use']))
    .action(async (event) => (await import('../commands/hook.ts')).run(event))

  reporting(program, 'doctor', 'check the tools, the ports, leftovers, and ways to reach the wrong stack', [
    'harness doctor',
    'harness doctor --mode docker --json',
    'harness doctor --launcher',
  ])
    .option('--mode <mode>', 'the mode to check (default: the last one used)')
    .option('--launcher', 'instead, start the backend and check its side of the launcher contract')
    .action(async (flags) => {
      const { run } = await (flags.launcher
        ? import('../commands/doctor-launcher.ts')
        : import('../commands/doctor.ts'))
      await run(flags)
    })

  reporting(program, 'dashboard', "serve a read-only page with every worktree's state, tests and logs", [
    'harness dashboard',
    'harness dashboard --port 4100',
  ])
    .option('--port <port>', 'the port on 127.0.0.1 (default: any free one)', wholeNumber)
    .action(async (flags) => (await import('../commands/dashboard.ts')).run(flags))

  plain(program, 'completion', 'print the script that completes harness in a shell', [
    'eval "$(harness completion bash)"',
    'harness completion fish | source',
  ])
    .addArgument(new Argument('<shell>', 'your shell').choices(['bash', 'zsh', 'fish']))
    .addOption(new Option('--words <lines>', 'what the script asks: the words typed so far').hideHelp())
    .action(async (shell, flags) => (await import('../commands/completion.ts')).run(program, shell, flags))
}
