import { InvalidArgumentError, Option, type Command } from 'commander'
import { plain, reporting } from '../define.ts'

export function addTestCommands(program: Command): void {
  program.commandsGroup('Tests:')

  reporting(program, 'test [args...]', 'run the tests quietly; other arguments go to the test command', [
    'harness test',
    'harness test test/cart.test.ts -t invoice',
    'harness test --suite e2e -- --timeout 5000',
    `harness test --run 'go test ./...'`,
  ])
    .option('--suite <name>', 'one of the suites in the config')
    .option('--run <command>', 'run this command instead; needs no config', command)
    .option('--timeout <seconds>', 'end the run after this long (default: 300)', seconds)
    .option('--verbose', 'stream the output as well')
    .addOption(
      new Option('--last', 'print the last verdict again, or wait for the run in progress').conflicts([
        'suite',
        'run',
        'timeout',
      ]),
    )
    .allowUnknownOption()
    .action(async (args, flags) => (await import('../commands/test.ts')).run(args, flags))

  plain(program, 'db', "copy the seed for a test worker, and reset it on each line 'reset' until stdin ends", [
    'harness db',
    'harness db --seed tenant',
  ])
    .option('--seed <seed>', "the seed (default: the test run's, or the first)")
    .option('--mode <mode>', "the mode (default: the test run's, or local)")
    .action(async (flags) => (await import('../commands/db.ts')).run(flags))

  reporting(program, 'approve [glob...]', 'pin tests and the test command, so that a change to them is red', [
    `harness approve 'test/**/*.test.ts'`,
    'harness approve --yes',
    'harness approve --check --base origin/main',
  ])
    .option('-y, --yes', "don't ask for confirmation")
    .addOption(new Option('--check', 'only check that nothing pinned has changed').conflicts('yes'))
    .option('--base <ref>', 'with --check: use the pins of this commit')
    .action(async (globs, flags) => (await import('../commands/approve.ts')).run(globs, flags))

  plain(program, 'manual', 'explore a fresh stack in a browser, and keep the evidence', [
    'harness manual',
    'harness manual --seed empty --video',
    `printf 'open /settings\\nscreenshot\\n' | harness manual --headless`,
  ])
    .option('--mode <mode>', 'the mode (default: local)')
    .option('--seed <seed>', 'the seed (default: the first)')
    .option('--no-browser', 'start no browser; use your own')
    .addOption(new Option('--headless', 'show no window; drive the browser from the prompt').conflicts('browser'))
    .addOption(new Option('--video', 'also record a video of each tab').conflicts('browser'))
    .option('--keep', 'leave the last stack running')
    .action(async (flags) => (await import('../commands/manual.ts')).run(flags))
}

function seconds(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text)
  throw new InvalidArgumentError('It must be a number of seconds above 0.')
}

function command(text: string): string {
  if (text.trim()) return text
  throw new InvalidArgumentError('It must not be empty.')
}
