import { stripVTControlCharacters } from 'node:util'
import { Chalk, supportsColor, supportsColorStderr, type ChalkInstance, type ColorInfo } from 'chalk'
import type { ErrorFacts } from '../errors/error.ts'
import { hidePasswords } from '../errors/secrets.ts'
import { quote } from '../process/shell.ts'

/** Colours for answers, which go to stdout, and for narration, which goes to stderr. */
export const out: ChalkInstance = palette(supportsColor)
export const err: ChalkInstance = palette(supportsColorStderr)

/** What the commands in hints begin with. */
let invocation = 'harness'

/** A hint about another worktree must not, followed to the letter, act on this one. */
export function aimHintsAt(worktree: string): void {
  invocation = `harness -C ${quote(worktree)}`
}

export function answer(...lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`)
}

export function answerJson(value: unknown): void {
  answer(JSON.stringify(value, null, 2))
}

export function narrate(...lines: string[]): void {
  process.stderr.write(`${lines.join('\n')}\n`)
}

export function warn(message: string): void {
  narrate(`${err.yellow('!')} ${hidePasswords(aimed(message))}`)
}

/** The one place where an error is rendered. */
export function printError(facts: ErrorFacts, json: boolean): void {
  if (json) return answerJson(errorAnswer(facts))
  narrate(...[`${err.red('✗')} ${facts.message}`, ...explanation(err, facts)].map(hidePasswords))
}

export function errorAnswer({ code, message, hint, detail = [] }: ErrorFacts): object {
  return { error: { code, message, hint: hint ? aimed(hint) : null, detail } }
}

/** The lines under an error's message: the quoted detail, and then the hint. */
export function explanation(
  colours: ChalkInstance,
  { detail = [], hint }: Pick<ErrorFacts, 'detail' | 'hint'>,
): string[] {
  return [...detail.map((line) => quotedLine(colours, line)), ...(hint ? [hintLine(colours, hint)] : [])]
}

export function quotedLine(colours: ChalkInstance, line: string): string {
  return `  ${colours.dim('│')} ${line}`
}

export function hintLine(colours: ChalkInstance, hint: string): string {
  return `  ${colours.dim('↳')} ${aimed(hint)}`
}

/** Lines with each column padded to its widest cell. */
export function table(rows: string[][], indent: string = ''): string[] {
  const width = (cell = ''): number => stripVTControlCharacters(cell).length
  const widths = (rows[0] ?? []).map((_, column) => Math.max(...rows.map((row) => width(row[column]))))
  const padded = (cell: string, column: number): string =>
    cell + ' '.repeat(Math.max(0, (widths[column] ?? 0) - width(cell)))
  return rows.map((row) => `${indent}${row.map(padded).join('  ')}`.trimEnd())
}

/** `0.4s`, `23s`, `5m`, `2h` or `3d`. */
export function duration(seconds: number): string {
  if (seconds < 9.95) return `${seconds.toFixed(1)}s`
  if (seconds < 600) return `${Math.round(seconds)}s`
  if (seconds < 7200) return `${Math.round(seconds / 60)}m`
  return seconds < 172_800 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86_400)}d`
}

export function plural(count: number, noun: string, nouns: string = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`
}

function aimed(text: string): string {
  return text.replace(/\b([Rr]un|use) harness(?= [a-z])/g, (_, verb) => `${verb} ${invocation}`)
}

function palette(support: ColorInfo): ChalkInstance {
  return new Chalk({ level: support && !process.env.NO_COLOR ? support.level : 0 })
}
