import { existsSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { scriptsBehind } from '../config/package-scripts.ts'
import { readText } from '../config/text.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { simpleCommands } from '../process/shell-text.ts'
import { quote } from '../process/shell.ts'
import { replaceCommands, starts, type Invocation } from './command.ts'

/** Programs that only pass output on, so their exit code says nothing about it. */
const DISPLAYS = String.raw`cat|tee|tail|head|sed|awk|cut|sort|uniq|tr|nl|ts|less|more|grep(?: -\S+)*? -\w*v\w*|tap-\S+|faucet|\S*pretty|xcbeautify`
/** Programs that exit non-zero when they find nothing. */
const SEARCHES = '(?:git |xargs (?:-\\S+ )*)?(?:[ef]?grep|rg)|ls|find|which|pgrep|lsof'
const KEYWORD = /^(?:[!{}]|if|then|elif|else|fi|while|until|do|done)(?:\s|$)/
/** What stands for one word in a pipeline: a substitution, or a group that is piped as a whole. */
const COMPOUND = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|(?:\([^()]*\)|\{ [^{}]*\})(?=(?: +\d*>\S+)* *\|)/g
const SETTINGS_FILES = ['.npmrc', '.yarnrc', 'pnpm-workspace.yaml']

/** Applies `rewrite` to a command, and to the package.json scripts that it leads to. `dir` is the run's own folder. */
export function rewritten(invocation: Invocation, dir: string, rewrite: (line: string) => string): Invocation {
  const { command, cwd, env } = invocation
  const scripts = scriptsBehind(cwd, command).filter(({ text }) => rewrite(text) !== text)
  const given = { command: rewrite(command), cwd, env }
  if (scripts.length === 0 || env.npm_config_script_shell || env.NPM_CONFIG_SCRIPT_SHELL) return given
  if ([homedir(), ...scripts.map((script) => resolve(cwd, script.cwd))].some(choosesShell)) return given
  // A package manager runs this as `sh -c 'SCRIPT ARGUMENTS'`.
  const shell = join(dir, 'sh')
  const cases = scripts.map(
    ({ text }) => `${quote(text)}*) rest=\${2#${quote(text)}}; set -- -c ${quote(rewrite(text))}"$rest" ;;\n`,
  )
  writeFileSync(shell, `#!/bin/sh\ncase $2 in\n${cases.join('')}esac\nexec /bin/sh "$@"\n`, { mode: 0o700 })
  return { ...given, env: { ...env, npm_config_script_shell: shell } }
}

/** Whether a package manager's settings, in this folder or one above it, name the shell for scripts. */
function choosesShell(folder: string): boolean {
  const textOf = (file: string): string => unless([...MISSING, 'EACCES'], () => readText(join(folder, file))) ?? ''
  const chooses = (file: string): boolean => /^\s*script-?shell/im.test(textOf(file))
  return SETTINGS_FILES.some(chooses) || (folder !== dirname(folder) && choosesShell(dirname(folder)))
}

/** Has each command whose exit code a pipe hides, as in `uvu | tee log`, add that code and its own text to `file`. */
export function notingPipedCodes(line: string, file: string): string {
  // The patterns of a `case` are joined by bars too.
  if (!line.includes('|') || /\besac\b/.test(line)) return line
  const plain = line.replaceAll('\\\n', '  ').replace(COMPOUND, (compound) => '_'.repeat(compound.length))
  const commands = simpleCommands(plain)
  const isDisplay = (index: number): boolean => starts(commands[index]?.text ?? '', DISPLAYS)
  const operatorAfter = (index: number): string => {
    const { start = 0, text = '' } = commands[index] ?? {}
    return plain.slice(start + text.length, commands[index + 1]?.start).replace(/^[ \t]+/, '')
  }
  // Whether a failure here would fail the line. In `a && b || true` and `a; b`, that of `a` doesn't.
  const matters = (index: number): boolean => {
    const [operator, rest] = [operatorAfter(index), plain.slice(commands[index + 1]?.start ?? Infinity)]
    if (operator.startsWith('||')) return /\bexit\b(?! 0)/.test(rest)
    if (operator.startsWith(';')) return !rest || (/\bset -\w*e/.test(plain) && !/^(?:then|do)\b/.test(rest))
    return /^(?:&&|\|)/.test(operator) ? matters(index + 1) : !operator.startsWith('&')
  }
  const isHidden = (index: number): boolean =>
    operatorAfter(index).trim() === '|' &&
    isDisplay(index + 1) &&
    (operatorAfter(index + 1).trim() === '|' ? isHidden(index + 1) : matters(index + 1))
  const hidden = commands.filter(
    ({ text }, index) =>
      isHidden(index) &&
      !starts(text, `${DISPLAYS}|${SEARCHES}`) &&
      !KEYWORD.test(text) &&
      !/\) *$/.test(operatorAfter(index - 1)),
  )
  const note = (text: string): string => `echo $? ${quote(text)} >>${quote(file)}`
  return replaceCommands(line, hidden, (text) => `{ trap ${quote(note(text))} EXIT; ${text}; }`)
}

/** The first failure in such a file. Code 141 only means that the reader, such as `head`, had seen enough. */
export function pipedFailureIn(file: string): string | undefined {
  const [, code, command] = /^(?!141 )([1-9]\d*) (.*)/m.exec(existsSync(file) ? readText(file) : '') ?? []
  return code && `${command} exited ${code} before a pipe`
}
