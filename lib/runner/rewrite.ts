import { existsSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { scriptsBehind } from '../config/package-scripts.ts'
import { readText } from '../config/text.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { simpleCommands } from '../process/shell-text.ts'
import { quote } from '../process/shell.ts'
import { replaceCommands, starts, type Invocation } from './command.ts'

/** Programs that only pass output on, so their exit code says nothing about it. */
const DISPLAYS = String.raw`cat|tee|tail|head|sed|awk|cut|sort|uniq|tr|nl|ts|less|more|grep(?: -\S+)*? -\w*v\w*|tap-\S+|faucet|\S*pretty|xcbeautify`
const KEYWORD = /^(?:[!{}]|if|then|elif|else|fi|while|until|do|done)(?:\s|$)/
/** What stands for one word in a pipeline: a substitution, or a group that is piped as a whole. */
const COMPOUND = /\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`|(?:\([^()]*\)|\{ [^{}]*\})(?=(?: +\d*>\S+)* *\|)/g

/** Applies `rewrite` to a command, and to the package.json scripts that it leads to. `dir` is the run's own folder. */
export function rewritten(invocation: Invocation, dir: string, rewrite: (line: string) => string): Invocation {
  const { command, cwd, env } = invocation
  const scripts = scriptsBehind(cwd, command).filter(({ text }) => rewrite(text) !== text)
  const choosesShell = (folder: string): boolean =>
    /^\s*script-shell/m.test(unless(MISSING, () => readText(join(folder, '.npmrc'))) ?? '')
  const given = { command: rewrite(command), cwd, env }
  if (scripts.length === 0 || env.npm_config_script_shell || [cwd, homedir()].some(choosesShell)) return given
  // A package manager runs this as `sh -c 'SCRIPT ARGUMENTS'`.
  const shell = join(dir, 'sh')
  const cases = scripts.map(
    ({ text }) => `${quote(text)}*) rest=\${2#${quote(text)}}; set -- -c ${quote(rewrite(text))}"$rest" ;;\n`,
  )
  writeFileSync(shell, `#!/bin/sh\ncase $2 in\n${cases.join('')}esac\nexec /bin/sh "$@"\n`, { mode: 0o700 })
  return { ...given, env: { ...env, npm_config_script_shell: shell } }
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
  // Before `;`, `||` or `&`, the exit code would be ignored without the pipe too.
  const isHidden = (index: number): boolean =>
    operatorAfter(index).trim() === '|' &&
    isDisplay(index + 1) &&
    (/^(?:&&|[)#\n]|$)/.test(operatorAfter(index + 1)) || isHidden(index + 1))
  const hidden = commands.filter(
    ({ text }, index) =>
      isHidden(index) && !isDisplay(index) && !KEYWORD.test(text) && !/\) *$/.test(operatorAfter(index - 1)),
  )
  const note = (text: string): string => `echo $? ${quote(text)} >>${quote(file)}`
  return replaceCommands(line, hidden, (text) => `{ trap ${quote(note(text))} EXIT; ${text}; }`)
}

/** The first failure in such a file. Code 141 only means that the reader, such as `head`, had seen enough. */
export function pipedFailureIn(file: string): string | undefined {
  const [, code, command] = /^(?!141 )([1-9]\d*) (.*)/m.exec(existsSync(file) ? readText(file) : '') ?? []
  return code && `${command} exited ${code} before a pipe`
}
