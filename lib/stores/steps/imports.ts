import { readFileSync, statSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { scriptsBehind } from '../../config/package-scripts.ts'
import { unless } from '../../errors/expected.ts'
import { untilChanged } from '../../worktree/digests.ts'
import type { Step } from './step.ts'

interface Imports {
  files: string[]
  /** False if the programs may run code beyond those files. */
  areFollowed: boolean
}

const JAVASCRIPT = /\.[cm]?[jt]sx?$/

/** JavaScript that starts another program, or imports by a name that it computes. */
const REACHES_FURTHER = /child_process|['"](execa|zx)\b|\$(\([^)]*\))?`|\b(import|require)\(\s*(?!['"]|`\.)/

/** A command that reads none of the repository, or only JavaScript that it names, or a tool's config and its inputs. */
const FOLLOWED =
  /^(cd|echo|printf|test|true|exit|sleep|date|mkdir|knex|prisma|drizzle-kit)( |$)|^(node|tsx|ts-node|jiti|bun) (?!.*QUOTED).*(\/|\.[cm]?[jt]s\b)|^$/
/** A server that holds none of the repository's code. */
const STOCK_SERVER = /^(mongod|temporal server|rclone serve|weed|minio|etcd|nats-server|(redis|valkey)-server) /
const LAUNCHERS = /^(\w+=\S* |(npx|bunx|npm|pnpm|yarn|exec|run|cross-env|-\S+) )*/
const TOOL_CONFIGS = ['knexfile', 'prisma.config', 'drizzle.config']

const directImportsOf = untilChanged(async (file) => {
  const text = readFileSync(file, 'utf8')
  const files = await (await import('./javascript-imports.ts')).javascriptImports(text, file)
  return { files: files.filter(isFile), reachesFurther: REACHES_FURTHER.test(text) }
})

/** The JavaScript that programs run, their inputs, and the files in the worktree that those import, at any depth. */
export async function importsOf(root: string, programs: Step[], inputs: string[]): Promise<Imports> {
  const named = programs.flatMap((step) => filesRunBy(root, step)).filter((file) => JAVASCRIPT.test(file))
  const files = new Set([...inputs.map((name) => resolve(root, name)), ...named])
  const isOurs = (file: string): boolean =>
    file.startsWith(`${root}/`) && !/(^|\/)node_modules\//.test(relative(root, file))
  let areFollowed = programs.every(({ kind, name }) => kind === 'script' || isFollowed(root, name))
  // A Set's iterator also visits what is added on the way.
  for (const file of files) {
    const direct = JAVASCRIPT.test(file) && isOurs(file) ? await directImportsOf(file) : undefined
    if (direct?.reachesFurther) areFollowed = false
    for (const imported of direct?.files ?? []) files.add(imported)
  }
  return { files: [...files].filter(isOurs).map((file) => relative(root, file)), areFollowed }
}

/** A script's own file, or those that a command names, itself or in package.json's scripts, other than to write to. */
export function filesRunBy(root: string, { kind, name }: Step): string[] {
  if (kind === 'script') return [resolve(root, name)]
  return [{ text: name, cwd: '.' }, ...scriptsBehind(root, name)].flatMap(({ text, cwd }) => {
    const folders = ['.', ...Array.from(text.matchAll(/\b(?:cd|cwd)[ =]+([\w./@-]+)/g), ([, folder = '']) => folder)]
    const words = text.replace(/>\s*\S+|\S*\.env\b\S*/g, '').split(/[\s'"=<;|&()]+/)
    const configs = TOOL_CONFIGS.filter((config) => text.includes(config.replace(/file|\..*/, '')))
    // Node and tsx find `db/seed.ts` by the name `db/seed`.
    const names = [...words, ...configs].flatMap((word) => ['', '.ts', '.js', '.mjs', '.cjs'].map((end) => word + end))
    return folders.flatMap((folder) => names.map((path) => join(root, cwd, folder, path))).filter(isFile)
  })
}

function isFollowed(root: string, command: string): boolean {
  const scripts = scriptsBehind(root, command)
  const texts = [command, ...scripts.map(({ text }) => text)]
  const unquoted = texts.join('\n').replace(/'[^']*'|"[^"]*"/g, (quoted) => (/\$\(|`/.test(quoted) ? quoted : 'QUOTED'))
  return unquoted.split(/(?<!>)&|[;|\n()`]/).every((part) => {
    const words = part.trim().replace(/\s+/g, ' ')
    const callsScript =
      /^(npm|pnpm|yarn|bun) /.test(words) && scripts.some(({ name }) => words.split(' ').includes(name))
    const program = words.replace(LAUNCHERS, '')
    return callsScript || ((FOLLOWED.test(program) || STOCK_SERVER.test(program)) && !words.includes('<'))
  })
}

function isFile(path: string): boolean {
  const stat = (): boolean | undefined => statSync(path, { throwIfNoEntry: false })?.isFile()
  return unless(['ENOTDIR', 'ENAMETOOLONG', 'EACCES', 'ERR_INVALID_ARG_VALUE'], stat) ?? false
}
