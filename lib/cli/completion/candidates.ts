import type { Argument, Command, Option } from 'commander'
import { namesOf } from './names.ts'

export interface Candidate {
  word: string
  description?: string
}

/** What may stand in place of the last of `words`, going by the command definitions. */
export async function candidatesFor(program: Command, words: string[]): Promise<Candidate[]> {
  const current = words.at(-1) ?? ''
  const isPastWorktree = words[0] === '-C' && words.length > 2
  const all = await everyCandidate(program, words.slice(isPastWorktree ? 2 : 0, -1), current)
  return all.filter(({ word }) => word.startsWith(current))
}

async function everyCandidate(command: Command, before: string[], current: string): Promise<Candidate[]> {
  const help = command.createHelp()
  const subcommands = help.visibleCommands(command)
  const chosen = subcommands.find((candidate) => candidate.name() === before[0])
  if (chosen) return everyCandidate(chosen, before.slice(1), current)
  if (before.includes('--')) return []

  const options = help.visibleOptions(command)
  const awaitingValue = (word = ''): Option | undefined =>
    options.find(({ required, long, short }) => required && [long, short].includes(word))
  const mode = /(?:^| )--mode[ =](\S+)/.exec(before.join(' '))?.[1]
  const valuesOf = async (slot: Option | Argument, prefix = ''): Promise<Candidate[]> =>
    (slot.argChoices ?? (await namesOf(slot.name(), mode))).map((value) => ({ word: prefix + value }))

  const joined = awaitingValue(/^--[\w-]+(?==)/.exec(current)?.[0])
  if (joined) return valuesOf(joined, `${joined.long}=`)
  const option = awaitingValue(before.at(-1))
  if (option) return valuesOf(option)

  const operands = before.filter((word, index) => !word.startsWith('-') && !awaitingValue(before[index - 1]))
  const argument = command.registeredArguments.find(({ variadic }, index) => variadic || index === operands.length)
  if (!current.startsWith('-')) {
    if (argument) return (await valuesOf(argument)).filter(({ word }) => !operands.includes(word))
    if (subcommands.length > 0) return subcommands.map((sub) => ({ word: sub.name(), description: sub.description() }))
  }
  return options.flatMap(({ long, description }) => (long && !before.includes(long) ? { word: long, description } : []))
}
