import { join, resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { parseJson } from './json.ts'
import { readText } from './text.ts'

/** One of a package.json's `scripts`. */
export interface PackageScript {
  name: string
  text: string
  /** The package's folder, from the root of the worktree. */
  cwd: string
}

/** A `cd`, or a package manager with its arguments, even inside quotes. concurrently writes the second as `npm:dev`. */
const CD_OR_CALL = /(?<![\w./-])(?:cd +([\w./@-]+)|(?:npm|pnpm|yarn|bun)[ :]([^&|;"'\n]*))/g
const FOLDER_FLAG = /(?:^| )(?:--prefix|--dir|--cwd|--workspace|-C|-w)[ =](?!run )([\w./@-]+)/

export function packageScripts(dir: string): Record<string, string> {
  const text = unless(MISSING, () => readText(join(dir, 'package.json'))) ?? '{}'
  return parseJson<{ scripts?: Record<string, string> }>(text, 'package.json', 'Correct the file').scripts ?? {}
}

/** The scripts that a command in the folder `cwd` runs, directly or through others. */
export function scriptsBehind(root: string, command: string, cwd: string = '.'): PackageScript[] {
  const reached = new Map<string, PackageScript>()
  const follow = (script: PackageScript): void => {
    const key = `${script.cwd}\0${script.name}`
    if (reached.has(key)) return
    reached.set(key, script)
    scriptsCalledBy(root, script.text, script.cwd).forEach(follow)
  }
  scriptsCalledBy(root, command, cwd).forEach(follow)
  return [...reached.values()]
}

/** The scripts that a command runs directly, `pre` and `post` included. A package.json that doesn't parse has none. */
export function scriptsCalledBy(root: string, command: string, start: string = '.'): PackageScript[] {
  return [...callsIn(command, start)].flatMap(({ cwd, called }) => {
    const scripts = unless(['config'], () => packageScripts(resolve(root, cwd))) ?? {}
    return [`pre${called}`, called, `post${called}`].flatMap((name) => {
      const text = scripts[name]
      return typeof text === 'string' ? { name, text, cwd } : []
    })
  })
}

function* callsIn(command: string, start: string): Generator<{ cwd: string; called: string }> {
  let cwd = start
  for (const [, folder, rest = ''] of command.matchAll(CD_OR_CALL)) {
    if (folder) cwd = join(cwd, folder)
    const [args = ''] = rest.split(' -- ')
    const words = args.replace(FOLDER_FLAG, '').split(/[\s()]+/)
    const called = words.find((word) => /^\w/.test(word) && word !== 'run' && word !== 'run-script')
    if (called) yield { cwd: join(cwd, FOLDER_FLAG.exec(args)?.[1] ?? '.'), called }
  }
}
