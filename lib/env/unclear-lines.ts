import { resolve } from 'node:path'
import { textIfReadable } from '../config/env-files.ts'
import { assignmentsIn, namesRequiredBy } from '../config/env-text.ts'
import type { Project } from '../config/project.ts'
import { managedNames } from './fixed-addresses.ts'

/** A line of an env file that tools read differently. None of its text holds a part of the value. */
export interface UnclearLine {
  /** The variable, if the line sets one. */
  name?: string
  line: number
  problem: string
  fix: string
}

const QUOTE_IT = 'Put the value in single quotes'

/** The first that matches a value, as it is written, applies. */
const RULES: [value: RegExp, problem: string, fix: string][] = [
  [/^(['"])(?![^]*\1$)/, "has a quote that doesn't end with the value", 'Put the whole value in one pair of quotes'],
  [/^`/, 'is in backticks, which harness takes for quotes and a shell runs', QUOTE_IT],
  [
    /^(?!['"]).*#/,
    'is cut at its # by harness and dotenv, and not by a shell or Compose',
    `${QUOTE_IT}, or a space before the comment`,
  ],
  [
    /^(?!')[^]*(?<![\\$])\$[A-Za-z_(]/,
    'has a $ that harness keeps and other tools expand',
    `${QUOTE_IT}, or write \${NAME} to expand it`,
  ],
  [
    /^"[^]*\\(?:["\\]|\$(?!\{))/,
    'has a backslash that harness keeps and other tools remove',
    `${QUOTE_IT}, without the escapes`,
  ],
]

/** Those of the project's `envFile`, each as a sentence and its fix. `id` stays while other lines come and go. */
export function unclearLines(project: Project): { id: string; message: string; hint: string }[] {
  const isDefined = (name: string): boolean =>
    name in project.fileVariables || name in process.env || name === 'HOST' || managedNames(project).has(name)
  return project.envFiles.flatMap((file) =>
    unclearLinesIn(textIfReadable(resolve(project.worktree.root, file)), isDefined).map(
      ({ name, line, problem, fix }) => ({
        id: `${file} ${name ?? ''} ${problem}`,
        message: `${name ? `${name} in ${file}:${line}` : `Line ${line} of ${file}`} ${problem}`,
        hint: fix,
      }),
    ),
  )
}

export function unclearLinesIn(text: string, isDefined: (name: string) => boolean): UnclearLine[] {
  const found: UnclearLine[] = []
  const add = (position: number, rest: Omit<UnclearLine, 'line'>): number =>
    found.push({ line: text.slice(0, position).split(/\r\n?|\n/).length, ...rest })
  let from = 0
  for (const { name, value, start, end } of [
    ...assignmentsIn(text),
    { name: '', value: '', start: text.length, end: 0 },
  ]) {
    const stray = text.slice(from, start).search(/^[^\S\r\n]*[^\s#]/m)
    const [, problem, fix = ''] = RULES.find(([pattern]) => pattern.test(value)) ?? []
    if (stray >= 0) {
      // What follows is not named: the last line of an unquoted key can look like `NAME=`.
      add(from + stray, {
        problem: 'is not NAME=value, so harness skips it',
        fix: 'Start it with #, or quote the value that it is a part of',
      })
    } else if (problem) add(start, { name, problem, fix })
    else if (!value.startsWith("'") && !namesRequiredBy(value).every(isDefined)) {
      add(start, {
        name,
        problem: "refers to a variable that isn't defined, so it stays as text",
        fix: `Define that, or give it a default as in \${NAME:-}. If the text is meant, use single quotes`,
      })
    }
    from = end
  }
  return found
}
