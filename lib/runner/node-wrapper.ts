import { existsSync, fstatSync, readFileSync, realpathSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { homePath, privateDir } from '../home/paths.ts'
import { replaceFile } from '../home/replace-file.ts'
import { programPath } from '../installation.ts'
import { simpleCommands } from '../process/shell-text.ts'
import { notePathChange, quote, type Variables } from '../process/shell.ts'
import { digest } from '../worktree/identity.ts'
import { replaceCommands } from './command.ts'
import { OUTPUT_PIPE } from './preload-variables.ts'

/** Set by the build. */
declare const BUILD_ID: string

/**
 * Puts a script before the `node` on PATH, which starts it with node-preload.main.ts. That makes writes to the run's own
 * pipe blocking from the very first. Unlike NODE_OPTIONS for the whole run, a script can spare a restricted Node.
 */
export function nodeWrapper(env: Variables, writer: number): { env: Variables; preload?: string } {
  const folders = env.PATH?.split(delimiter) ?? []
  const index = folders.findIndex((folder) => existsSync(join(folder, 'node')))
  if (index < 0) return { env }
  const isOurs = unless(MISSING, () => realpathSync.native(join(folders[index] ?? '', 'node'))) === process.execPath
  const preload = installPreload(isOurs)
  const PATH = folders.toSpliced(index, 0, dirname(preload)).join(delimiter)
  const pipe = String(fstatSync(writer, { bigint: true }).ino)
  return { env: notePathChange(env, { ...env, PATH, [OUTPUT_PIPE]: pipe }), preload }
}

/** Gives the preload to each Node that a line starts by its path, and so not through the script. */
export function withPreload(line: string, preload: string | undefined): string {
  if (!preload || !line.includes('/node ') || /\s--(?:run|(?:experimental-)?permission)\b/.test(line)) return line
  const byPath = simpleCommands(line).filter(({ text }) => /^(?:\w+=\S* +)*[^\s=]*\/node /.test(text))
  return replaceCommands(line, byPath, (text) => `${assignment(preload)} ${text}`)
}

function assignment(preload: string): string {
  return `NODE_OPTIONS=${quote(`--require ${JSON.stringify(preload)}`)}"\${NODE_OPTIONS+ $NODE_OPTIONS}"`
}

/** It lies outside node_modules, which the command may reinstall. */
function installPreload(isOurs: boolean): string {
  const name = `node-${BUILD_ID}-${isOurs ? digest(process.execPath, 8) : 'other'}`
  const dir = realpathSync.native(privateDir(homePath('cache', name)))
  const preload = join(dir, 'preload.cjs')
  if (existsSync(preload)) return preload
  replaceFile(join(dir, 'node'), wrapperScript(preload, isOurs), { mode: 0o700 })
  replaceFile(preload, readFileSync(programPath('node-preload'), 'utf8'))
  return preload
}

/** The preload is named in a variable, so that the command line stays one that `pgrep -f 'node server.js'` matches. */
function wrapperScript(preload: string, isOurs: boolean): string {
  // dash drops variables with names such as `INPUT_API-KEY`. With -p, bash reads no file of the user's.
  const shell = existsSync('/bin/bash') ? '/bin/bash -p' : '/bin/sh'
  // Another `node` may be a version manager's, which would search PATH and find this script again. So the script takes
  // itself off PATH, and the preload puts it back.
  const start = isOurs
    ? `exec ${quote(process.execPath)} "$@"`
    : `own=${quote(`${dirname(preload)}${delimiter}`)}
while [ "\${PATH#*"$own"}" != "$PATH" ]; do PATH=\${PATH%%"$own"*}\${PATH#*"$own"}; done
exec node "$@"`
  return `#!${shell}
case "$1 $* $NODE_OPTIONS" in
  --run* | *" --permission"* | *" --experimental-permission"*) ;;
  *) export ${assignment(preload)} ;;
esac
${start}
`
}
