import { simpleCommands } from '../process/shell-text.ts'

/** What may stand before a program: variables, and the tools that only find or wrap it. */
const WRAPPERS =
  /^(?:(?:\w+=(?:'[^']*'|"[^"]*"|\S*)|-\S+|(?:\S*\/)?(?:npx|bunx|exec|env|time|c8|nyc|cross-env|php|python[\d.]*|coverage run|(?:pnpm|yarn|bundle|uv|poetry|pipenv)(?: exec| run)?))\s+)*(?:[^\s=]*\/)?/

export function simpleCommandsOf(command: string): string[] {
  return simpleCommands(command).map(({ text }) => text)
}

/** Whether a simple command starts the program that this pattern names. */
export function starts(simple: string, program: string): boolean {
  return new RegExp(`^(?:${program})(?:\\s|$)`).test(simple.replace(WRAPPERS, ''))
}
