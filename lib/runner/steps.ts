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
  /** Whether it seems to pass on each program's exit code: only `&&` joins them, and none is a script that may not. */
  isChained: boolean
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
  const isChained = isJoined && !steps.some((simple) => mayLoseCodes(simple, cwd))
  return { runners: runners.length > 0 && runners.length === steps.length ? runners : undefined, isChained }
}

/** Whether it starts a shell script or a Makefile that has a pipe or `||`, or that goes on after a failure. */
function mayLoseCodes(simple: string, cwd: string): boolean {
  if (starts(simple, 'g?make')) return /\||^\t@?-/m.test(textOf(resolve(cwd, 'Makefile')))
  const [, shell, file] = /^(?:\w+=\S* +)*(?:((?:ba|z)?sh) +|(?=\S*\/))([\w./-]+)/.exec(simple) ?? []
  const text = file ? textOf(resolve(cwd, file)) : ''
  const isScript = shell ? text !== '' : /^#!.*\b(?:ba|z)?sh\b/.test(text)
  return isScript && (text.includes('|') || !/(?:\bset|^#!\S+) -\w*e|errexit/.test(text))
}

function textOf(file: string): string {
  const read = (): string => {
    const stats = statSync(file)
    return stats.isFile() && stats.size < MAX_SCRIPT ? readFileSync(file, 'utf8') : ''
  }
  return unless([...MISSING, 'EACCES', 'ENAMETOOLONG'], read) ?? ''
}
