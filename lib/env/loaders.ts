import { existsSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { simpleCommands } from '../process/shell-text.ts'
import { foldersUpTo } from '../process/shell.ts'

/** A place in a command where an env file's values replace those of the environment. */
export interface Load {
  /** Such as `env-cmd` or `source`. */
  loader: string
  /** From the root of the worktree. */
  files: string[]
  /** For a JSON file with a section for each environment. */
  sections?: string[]
  /** Whether it changes the shell's own variables, so that the rest of the line expands the file's values. */
  inShell?: boolean
  /** The change that lets the environment win. */
  fix: string
}

/** A program that loads env files and then runs a command. */
interface Loader {
  name: string
  /** Its own words, up to the command that it runs, when it lets a file win. */
  overrides: RegExp
  /** Its options that name a file. */
  fileOptions: string
  fix: string
}

const PYTHON_DOTENV: Loader = {
  name: 'dotenv',
  overrides: /^(?!.* --no-override ).* run /,
  fileOptions: '-f --file',
  fix: 'write dotenv run --no-override',
}

const LOADERS: Loader[] = [
  {
    name: 'env-cmd',
    overrides: /^(?!.* --no-override )/,
    fileOptions: '-f --file -r --rc-file',
    fix: 'write env-cmd --no-override',
  },
  {
    name: 'dotenv',
    overrides: / (-o|--over(ride|load|write)) /,
    fileOptions: '-e -f --file',
    fix: "remove dotenv's -o or --override",
  },
  {
    name: 'dotenvx',
    overrides: / (-o|--over(ride|load)) /,
    fileOptions: '-f --env-file',
    fix: "remove dotenvx's -o or --overload",
  },
  { name: 'godotenv', overrides: / -o /, fileOptions: '-f', fix: "remove godotenv's -o" },
  {
    name: 'foreman',
    overrides: / (run|start) /,
    fileOptions: '-e --env',
    fix: 'give foreman --env /dev/null in place of that file',
  },
]

const TAKES_VALUE = /^(-[cefpqrv]|-fk|--(file|rc-file|env|env-file|environments|env-keys-file|convention|procfile))$/
/** What may stand before a program: variables, options, and the tools that only find or wrap it. */
const WRAPPER =
  /^(\w+=.*|-.*|[!{]|if|then|else|do|exec|env|time|nohup|npx|bunx|cross-env|npm|pnpm|yarn|bun|bundle|uv|poetry|python[\d.]*|run|dlx|x)$/
/** These take whole command lines as arguments. */
const RUNS_LINES = /^((ba|z|da)?sh|concurrently|nodemon|cross-env-shell|start-server-and-test)$/
/** As in `export $(cat .env | xargs)` and `. <(grep -v '^#' .env)`. Captures what reads the file. */
const SUBSTITUTION = /^[^$`;&\n]*?(?<!="?)(?:\$\(|<\(|`) *((?:(?:cat|e?grep|sed|xargs) |<)(?:'[^']*'|"[^"]*"|[^)`'"])*)/

/** One simple command of a shell line. `before` is what wraps its program, and `rest` the line from its start. */
export interface Invocation {
  /** Without the lines that it hands to others. */
  words: string[]
  before: string[]
  program: string
  args: string[]
  cwd: string
  rest: string
}

/** The programs that a shell line starts from the folder `start`, with those in lines that it hands to others. */
export function programsIn(line: string, start: string): Invocation[] {
  let cwd = start
  return simpleCommands(line).flatMap(({ words, start: position }) => {
    const first = words.findIndex((word) => !WRAPPER.test(word))
    const [program = '', ...args] = first < 0 ? [] : words.slice(first)
    // A script in bin/ goes to the root with `cd "$(dirname "$0")/.."`.
    if (program === 'cd' && !/dirname.*\/\.\.$/.test(args[0] ?? '')) cwd = join(cwd, args[0] ?? '.')
    const before = first < 0 ? words : words.slice(0, first)
    const lines = RUNS_LINES.test(basename(program)) ? args.filter((arg) => arg.includes(' ')) : []
    return [
      { words: words.filter((word) => !lines.includes(word)), before, program, args, cwd, rest: line.slice(position) },
      ...lines.flatMap((inner) => programsIn(inner, cwd)),
    ]
  })
}

/** The loads in a shell line that runs in the folder `start`. */
export function loadsIn(root: string, line: string, start: string): Load[] {
  return programsIn(line, start).flatMap(({ words, before, program, args, cwd, rest }) => {
    const inCwd = (load: Load): Load => ({
      ...load,
      files: load.files.map((file) => (file.startsWith('/') ? file : join(cwd, file.replace(/^\$\{?PWD\}?\//, '')))),
    })
    const takesText = /^(export|eval|source|\.)$/.test(program) || (before.includes('env') && /^(\$|$)/.test(program))
    const hasNodeDotenv = (): boolean =>
      foldersUpTo(root, resolve(root, cwd)).some((dir) => existsSync(join(dir, 'node_modules/.bin/dotenv')))
    const loads = takesText ? shellLoads(program, args, rest) : programLoads(program, args, hasNodeDotenv)
    return [...loads, ...settingLoads(words)].map(inCwd)
  })
}

function shellLoads(program: string, [file]: string[], rest: string): Load[] {
  const [, reader] = SUBSTITUTION.exec(rest) ?? []
  const isSource = program === 'source' || program === '.'
  const files = reader ? reader.split(/[\s|<"']+/).filter((word) => /env/.test(word)) : isSource && file ? [file] : []
  // A filter that names variables has been written to keep some of them out.
  if (files.length === 0 || /[A-Z]{2}/.test(reader ?? '')) return []
  const loader = isSource ? 'source' : /^(export|eval)$/.test(program) ? `${program} $(…)` : 'env $(…)'
  return [{ loader, files, inShell: true, fix: 'remove that load, and list the file under envFile in the config' }]
}

/** dotenv's own settings, as in `DOTENV_CONFIG_OVERRIDE=true node -r dotenv/config app.js`. */
function settingLoads(words: string[]): Load[] {
  const setting = words.find((word) => /^dotenv_(config_)?override=(true|1)$/i.test(word))
  if (!setting) return []
  const [files = '.env'] = words.flatMap((word) => /^dotenv_(?:config_)?path=(.+)/i.exec(word)?.[1] ?? [])
  return [{ loader: 'dotenv', files: files.split(','), fix: `remove ${setting}` }]
}

function programLoads(program: string, args: string[], hasNodeDotenv: () => boolean): Load[] {
  const name = basename(program)
    .replace(/@.*/, '')
    .replace(/^dotenv-cli$/, 'dotenv')
  const words = args.flatMap((arg) => /^(--?[\w-]+)=(.*)/.exec(arg)?.slice(1) ?? arg)
  const end = words.findIndex(
    (word, index) => word === '--' || !(/^(-.*|run|start)$/.test(word) || TAKES_VALUE.test(words[index - 1] ?? '')),
  )
  const own = end < 0 ? words : words.slice(0, end)
  const isPython = name === 'dotenv' && own.includes('run') && !hasNodeDotenv()
  const loader = isPython ? PYTHON_DOTENV : LOADERS.find((known) => known.name === name)
  if (!loader?.overrides.test(` ${own.join(' ')} `)) return []
  const valuesOf = (options: string): string[] =>
    own.flatMap((word, index) => (options.split(' ').includes(own[index - 1] ?? '') ? word.split(',') : []))
  const sections = name === 'env-cmd' ? valuesOf('-e --environments') : []
  const named = valuesOf(loader.fileOptions)
  const usual = sections.length > 0 ? ['.env-cmdrc', '.env-cmdrc.json'] : ['.env']
  return [{ loader: name, files: named.length > 0 ? named : usual, sections, fix: loader.fix }]
}
