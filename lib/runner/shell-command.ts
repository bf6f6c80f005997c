/** One command of a list or pipeline. Quotes, escapes and redirections such as `2>&1` don't end it. */
const SIMPLE_COMMAND = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\[^]|[<>]&|[^;&|\n()'"\\])+/g
/** What may stand before a program: variables, and the tools that only find or wrap it. */
const WRAPPER = String.raw`\w+=\S*|-\S+|(?:\S*/)?(?:npx|bunx|exec|env|time|c8|nyc|cross-env|php|python[\d.]*|coverage run|(?:pnpm|yarn|bundle|uv|poetry|pipenv)(?: exec| run)?)`

export function simpleCommandsOf(command: string): string[] {
  return (command.match(SIMPLE_COMMAND) ?? []).map((part) => part.trim()).filter(Boolean)
}

export function replaceSimpleCommands(command: string, replace: (simple: string) => string): string {
  return command.replace(SIMPLE_COMMAND, (part) => part.replace(/\S(?:[^]*\S)?/, replace))
}

/** Whether a simple command starts the program that this pattern names. */
export function starts(simple: string, program: string): boolean {
  return new RegExp(String.raw`^(?:(?:${WRAPPER})\s+)*(?:\S*/)?(?:${program})(?:\s|$)`).test(simple)
}
