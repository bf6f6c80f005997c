import { readFileSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { scriptsBehind, scriptsCalledBy } from '../config/package-scripts.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { simpleCommandsOf, starts } from './command.ts'
import type { Format } from './formats/format.ts'
import { runnersIn } from './formats/formats.ts'

/** What a command, with the package.json scripts that it calls, is seen to run. */
export interface Steps {
  /** The runners that it starts, if nothing else in it could run tests. */
  runners?: Format[]
  /** What becomes of its programs' exit codes. `unseen`: only `&&` joins them, but one may run others in its own way. */
  codes: 'kept' | 'unseen' | 'lost'
}

const CHORE = '(?:lint|build|compile|typecheck|format|clean|seed|migrat|generate|setup|db)'
const CHORE_SCRIPT = new RegExp(String.raw`^(?:pre|post)?${CHORE}(?!.*(?:test|spec|e2e))`)
/** Programs that prepare or check the code, and run no tests. */
const CHORE_PROGRAM = String.raw`cd|export|rm|cp|mkdir|rimraf|tsc|eslint|prettier|biome|oxlint|standard|xo|prisma|knex|ruff|mypy|flake8|rubocop|go (?:vet|build)|cargo (?:fmt|clippy|build)|(?:(?:node|tsx|ts-node|ruby) (?:\S*/)?)?${CHORE}\w*\.(?:[cm]?[jt]s|py|rb)`
/** Its scripts are in other packages. */
const WORKSPACES = /\s(?:-r|-ws|--recursive|--workspaces|--filter|-F|workspaces?)\b/
const MAX_SCRIPT = 100_000

export function stepsOf(command: string, cwd: string): Steps {
  const scripts = scriptsBehind(cwd, command).filter(({ name }) => !CHORE_SCRIPT.test(name))
  const lines = [{ text: command, cwd: '.' }, ...scripts]
  const isJoined = lines.every(({ text }) => !/[;|&\n]/.test(text.trim().replace(/'[^']*'|"[^"]*"|&&|>&/g, '')))
  const callsScript = (simple: string, from: string): boolean =>
    /^(?:npm|pnpm|yarn|bun run)\s/.test(simple) &&
    !WORKSPACES.test(simple) &&
    (scriptsCalledBy(cwd, simple, from).length > 0 || scripts.some(({ name }) => simple.endsWith(` ${name}`)))
  const steps = lines.flatMap(({ text, cwd: from }) =>
    simpleCommandsOf(text).filter((simple) => !callsScript(simple, from) && !starts(simple, CHORE_PROGRAM)),
  )
  const runners = steps.flatMap((simple) => runnersIn([simple]).slice(0, 1))
  const fates = isJoined ? steps.map((simple) => codesOf(simple, cwd)) : ['lost']
  const codes = (['lost', 'unseen'] as const).find((fate) => fates.includes(fate)) ?? 'kept'
  return { runners: runners.length > 0 && runners.length === steps.length ? runners : undefined, codes }
}

/** A shell script or a Makefile loses them if it has a pipe or `||`, or goes on after a failure. */
function codesOf(simple: string, cwd: string): Steps['codes'] {
  const isMake = starts(simple, 'g?make')
  const text = isMake ? textOf(resolve(cwd, 'Makefile')) : scriptIn(simple, cwd)
  const isShell = text !== '' && (starts(simple, '(?:ba|z)?sh') || /^#!.*\b(?:ba|z)?sh\b/.test(text))
  if (!isShell && !(isMake && text)) return isRunner(simple) ? 'kept' : 'unseen'
  const goesOn = isMake ? /^\t@?-/m.test(text) : !/(?:\bset|^#!\S+) -\w*e|errexit/.test(text)
  if (goesOn || text.includes('|')) return 'lost'
  const lines = text.split('\n').map((line) => line.replace(/^[\s@]+/, ''))
  const isUnseen = (line: string): boolean =>
    /^(?:if|for|set \+e)\b|&$/.test(line) || (!isRunner(line) && scriptIn(line, cwd) !== '')
  return lines.some(isUnseen) ? 'unseen' : 'kept'
}

function isRunner(simple: string): boolean {
  return runnersIn([simple]).length > 0
}

/** The text of the file that it starts, by its path or through an interpreter. */
function scriptIn(simple: string, cwd: string): string {
  const [, file] = /^(?:\w+=\S* +)*(?:(?:(?:ba|z)?sh|node|python3?|ruby|perl) +|(?=\S*\/))([\w./-]+)/.exec(simple) ?? []
  return file ? textOf(resolve(cwd, file)) : ''
}

function textOf(file: string): string {
  const read = (): string => {
    const stats = statSync(file)
    return stats.isFile() && stats.size < MAX_SCRIPT ? readFileSync(file, 'utf8') : ''
  }
  return unless([...MISSING, 'EACCES', 'ENAMETOOLONG'], read) ?? ''
}
