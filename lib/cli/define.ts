import { InvalidArgumentError, type Command } from 'commander'

export interface JsonFlag {
  json?: boolean
}

/** Adds a command that has a `--json` option, and examples in its help. */
export function reporting(program: Command, usage: string, summary: string, examples: string[]): Command {
  return plain(program, usage, summary, examples).option('--json', 'print JSON')
}

export function plain(program: Command, usage: string, summary: string, examples: string[]): Command {
  const shown = examples.map((example) => `  $ ${example}`).join('\n')
  return program.command(usage).description(summary).addHelpText('after', `\nExamples:\n${shown}`)
}

export function wholeNumber(text: string): number {
  if (/^\d+$/.test(text)) return Number(text)
  throw new InvalidArgumentError('It must be a whole number.')
}

export function commaList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((name) => name.trim())]
}
