import type { Command } from 'commander'
import type { SupervisorProcess } from '../../stack/spawn.ts'
import { commaList, plain, reporting, wholeNumber } from '../define.ts'

export function addStackCommands(program: Command, spawned?: SupervisorProcess): void {
  program.commandsGroup('Stacks:')

  reporting(program, 'up [service...]', "start this worktree's stack, and return when it is ready", [
    'harness up',
    'harness up api --seed minimal-tenant',
    'harness up database',
    'harness up --mode docker --attach',
  ])
    .option('--seed <seed>', 'the seed for new data')
    .option('--mode <mode>', 'the mode (default: the last one used)')
    .option('--attach', 'stream the logs, and stop the stack on exit if this started it')
    .action(async (services, flags) => (await import('../commands/up.ts')).run(services, flags, spawned))

  reporting(program, 'down [service...]', 'stop the stack or some services, and return when they are gone', [
    'harness down',
    'harness down worker',
    'harness down --purge',
  ])
    .option('--purge', 'also delete its data and checkpoints')
    .option('--force', 'declare an owner on another machine dead, unless it answers')
    .action(async (services, flags) => (await import('../commands/down.ts')).run(services, flags))

  reporting(program, 'restart [service...]', 'start new processes on the same data', [
    'harness restart',
    'harness restart api',
  ]).action(async (services, flags) => (await import('../commands/restart.ts')).run(services, flags))

  reporting(program, 'reset [seed]', 'start new processes on a fresh copy of a seed, and keep the old data', [
    'harness reset',
    'harness reset empty',
    'harness reset --undo',
    'harness reset --to before-import',
    'harness reset --from main',
  ])
    .option('--undo', 'bring back the data that the last reset replaced')
    .option('--to <checkpoint>', 'use a checkpoint instead of a seed')
    .option('--from <worktree>', "use a copy of another worktree's data instead of a seed")
    .option('--mode <mode>', 'the mode whose data to replace (default: the last one used)')
    .action(async (seed, flags) => (await import('../commands/reset.ts')).run(seed, flags))

  reporting(
    program,
    'checkpoint [checkpoint]',
    "save all of this worktree's data under a name, or list what is saved",
    ['harness checkpoint before-import', 'harness checkpoint', 'harness checkpoint --delete before-import'],
  )
    .option('--delete', 'delete that checkpoint instead')
    .option('--mode <mode>', 'the mode whose data it is (default: the last one used)')
    .action(async (name, flags) => (await import('../commands/checkpoint.ts')).run(name, flags))

  reporting(program, 'status', 'show the stack; exits 3 unless it is ready', [
    'harness status',
    'harness status --all --json',
  ])
    .option('--all', 'every stack of every worktree, with age and memory')
    .action(async (flags) => (await import('../commands/status.ts')).run(flags))

  reporting(program, 'ports', "show this worktree's ports, starting nothing", [
    'harness ports',
    'harness ports --name fix-login',
  ])
    .option('--name <name>', 'the ports that a worktree of this name hashes to')
    .action(async (flags) => (await import('../commands/ports.ts')).run(flags))

  reporting(program, 'env', "print the running stack's variables as shell exports", [
    'eval "$(harness env)"',
    'harness env --json',
  ]).action(async (flags) => (await import('../commands/env.ts')).run(flags))

  plain(program, 'exec <command...>', "run a command with the stack's variables, bringing the stack up first", [
    'harness exec -- psql',
    `harness exec -- sh -c 'curl "$API_URL/health"'`,
  ])
    .option('--needs <service>', 'start only these services, or the database; with commas between', commaList)
    .passThroughOptions()
    .action(async (command, flags) => (await import('../commands/exec.ts')).run(command, flags))

  plain(program, 'foreground <service> [args...]', 'run a service in this terminal, so that breakpoints work', [
    'harness foreground api',
    'harness foreground api -- --verbose',
  ]).action(async (service, args) => (await import('../commands/foreground.ts')).run(service, args))

  reporting(program, 'logs [service...]', 'show merged logs, also after a crash or down', [
    'harness logs api -n 50',
    'harness logs --errors --since 30s',
    'harness logs -f',
  ])
    .option('-f, --follow', 'go on printing new lines')
    .option('-n, --lines <count>', 'only the last lines', wholeNumber)
    .option('--errors', 'only errors: each once, with its count and its trace')
    .option('--since <time>', 'only what is newer than this, such as 30s, 5m or 2h')
    .option('--grep <pattern>', 'only what matches this regular expression')
    .action(async (services, flags) => (await import('../commands/logs.ts')).run(services, flags))

  reporting(program, 'sweep', 'clean up after dead owners and removed worktrees', [
    'harness sweep --dry-run',
    'harness sweep --all',
    'harness sweep --all --global --purge',
  ])
    .option('--dry-run', 'only say what would be done')
    .option('--all', "also end this repository's kept stacks")
    .option('--global', "with --all: every project's")
    .option('--purge', "with --all: also delete the worktrees' data and the snapshots")
    .option('--missing', 'with --purge: delete the data of repositories that are missing')
    .action(async (flags) => (await import('../commands/sweep.ts')).run(flags))
}
