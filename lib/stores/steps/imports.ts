import { closeSync, openSync, readFileSync, readSync, statSync } from 'node:fs'
import { dirname, extname, join, relative, resolve } from 'node:path'
import { scriptsBehind } from '../../config/package-scripts.ts'
import { unless } from '../../errors/expected.ts'
import { untilChanged } from '../../worktree/digests.ts'
import type { Step } from './step.ts'

/** Answers the paths that a file's text may import. Those that don't exist are dropped afterwards. */
type Reader = (text: string, file: string) => string[] | Promise<string[]>

const READERS: [endingOrShebang: RegExp, read: Reader][] = [
  [
    /\.[cm]?[jt]sx?$|^#!.*\b(node|tsx|bun|deno|zx)\b/,
    async (text, file) => (await import('./javascript-imports.ts')).javascriptImports(text, file),
  ],
  [/\.py$|^#!.*\bpython/, pythonImports],
  [/\.(rb|rake)$|^#!.*\bruby/, rubyImports],
  [/\.(ba|z)?sh$|^#!/, (text, file) => namedInCommand(text, foldersAbove(file))],
  [/\.sql$/i, psqlIncludes],
]

const INSTALLED = /(^|\/)(node_modules|\.venv)\//

const directImportsOf = untilChanged(async (file) => {
  const read = readerOf(file)
  return read ? [...new Set(await read(readFileSync(file, 'utf8'), file))].filter(isFile) : []
})

/** The files in the worktree that these programs and their inputs import, directly or through others. */
export async function importsOf(root: string, programs: Step[], inputs: string[]): Promise<string[]> {
  const named = programs.flatMap((step) => filesRunBy(root, step))
  const files = new Set([...inputs.map((name) => resolve(root, name)), ...named])
  const isOurs = (file: string): boolean => file.startsWith(`${root}/`) && !INSTALLED.test(relative(root, file))
  // A Set's iterator also visits what is added on the way.
  for (const file of files) {
    for (const imported of (await directImportsOf(file)) ?? []) if (isOurs(imported)) files.add(imported)
  }
  return [...files].filter(isOurs).map((file) => relative(root, file))
}

/** A script's own file, or those that a command names, itself or in package.json's scripts. */
export function filesRunBy(root: string, { kind, name }: Step): string[] {
  if (kind === 'script') return [resolve(root, name)]
  const texts = [{ text: name, cwd: '.' }, ...scriptsBehind(root, name)]
  return texts.flatMap(({ text, cwd }) => {
    const folders = ['.', ...captures(text, /\bcd +([\w./@-]+)/g)].map((folder) => join(root, cwd, folder))
    return namedInCommand(text, folders).filter(isFile)
  })
}

/** The programs and SQL files that shell text names, other than those that it writes to. */
function namedInCommand(text: string, folders: string[]): string[] {
  const words = text.replace(/>\s*\S+/g, '').split(/[\s'"=<;|&()]+/)
  // What precedes the slash in `"$(dirname "$0")/lib.sh"` or `$DIR/lib.sh` is taken to be one of the folders.
  const paths = words.map((word) => word.replace(/^(\$\{?\w+\}?)?\//, ''))
  const programs = within(folders, [...new Set(paths)]).filter(readerOf)
  // Node and tsx find `db/seed.ts` by the name `db/seed`.
  const shortened = paths.flatMap((path) => (path.includes('/') ? [`${path}.ts`, `${path}.js`] : []))
  const sourced = captures(text, /^\s*(?:\.|source)\s+([\w./-]+)/gm)
  const modules = captures(text, /\s-m\s+([\w.]+)/g).flatMap((name) => pythonFilesOf(`${name}.__main__`))
  return [...programs, ...within(folders, [...shortened, ...sourced, ...modules])]
}

/** A file without an ending, such as `bin/seed`, is known by its `#!` line. */
function readerOf(file: string): Reader | undefined {
  const sign = extname(file) || (isFile(file) && unless(['EACCES'], () => shebangOf(file))) || ''
  return READERS.find(([pattern]) => pattern.test(sign))?.[1]
}

function shebangOf(file: string): string | undefined {
  const [descriptor, opening] = [openSync(file, 'r'), Buffer.alloc(128)]
  try {
    return /^#!.*/.exec(opening.toString('utf8', 0, readSync(descriptor, opening)))?.[0]
  } finally {
    closeSync(descriptor)
  }
}

function pythonImports(text: string, file: string): string[] {
  const namesIn = (list: string): string[] => list.match(/[\w.]+/g) ?? []
  const froms = [...text.matchAll(/^[ \t]*from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^)]*|.*)/gm)].flatMap(
    ([, module = '', list = '']) => {
      const prefix = module.endsWith('.') ? module : `${module}.`
      return [module, ...namesIn(list).map((name) => prefix + name)]
    },
  )
  const plain = captures(text, /^[ \t]*import[ \t]+(.*)/gm).flatMap(namesIn)
  // Frameworks name modules in strings, as Django does its settings.
  const quoted = captures(text, /['"](\w+(?:\.\w+)+)['"]/g)
  const roots = foldersAbove(file).flatMap((folder) => [folder, join(folder, 'src')])
  return [...new Set([...froms, ...plain, ...quoted])].flatMap((module) => {
    const dots = /^\.*/.exec(module)?.[0].length ?? 0
    return within(dots > 0 ? [join(file, '../'.repeat(dots))] : roots, pythonFilesOf(module.slice(dots)))
  })
}

/** Importing `a.b` runs the package `a` as well. */
function pythonFilesOf(module: string): string[] {
  const parts = module.split('.')
  const paths = parts.map((_, index) => join('.', ...parts.slice(0, index + 1)))
  return paths.flatMap((path) => [`${path}.py`, `${path}/__init__.py`])
}

function rubyImports(text: string, file: string): string[] {
  const names = captures(text, /\b(?:require|require_relative|load)\b[^'"\n]*['"]([^'"\n]+)['"]/g)
  const folders = foldersAbove(file).flatMap((folder) => [folder, join(folder, 'lib')])
  return within(
    folders,
    names.map((name) => name.replace(/(\.rb)?$/, '.rb')),
  )
}

function psqlIncludes(text: string, file: string): string[] {
  return within(foldersAbove(file), captures(text, /^[ \t]*\\(?:ir?|include(?:_relative)?)[ \t]+'?([^\s']+)/gm))
}

/** A file's folder, and each one above it. */
function foldersAbove(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...foldersAbove(dirname(path))]
}

function within(folders: string[], names: string[]): string[] {
  return folders.flatMap((folder) => names.map((name) => join(folder, name)))
}

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, capture = '']) => capture)
}

function isFile(path: string): boolean {
  const stat = (): boolean | undefined => statSync(path, { throwIfNoEntry: false })?.isFile()
  return unless(['ENOTDIR', 'ENAMETOOLONG', 'EACCES', 'ERR_INVALID_ARG_VALUE'], stat) ?? false
}
