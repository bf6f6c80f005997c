import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { join, relative } from 'node:path'
import { scriptsCalledBy } from '../config/package-scripts.ts'
import { readText } from '../config/text.ts'
import { MISSING, unless } from '../errors/expected.ts'
import { entriesOf, homePath, privateDir } from '../home/paths.ts'
import { replaceFile } from '../home/replace-file.ts'
import { simpleCommands } from '../process/shell-text.ts'
import { quote, type Variables } from '../process/shell.ts'
import { replaceCommands, simpleCommandsOf, starts, withArguments, type Invocation } from './command.ts'
import { literal } from './output/text.ts'
import { EXCLUSIONS, type Exclusions } from './preload-variables.ts'

const GRADLE_SCRIPT = `allprojects {
  tasks.withType(AbstractTestTask).configureEach {
    outputs.upToDateWhen { false }
    outputs.cacheIf { false }
  }
}
`

/** A runner's cache can't see the stack, so it would replay a pass after a migration has broken the test. */
export function withoutCaches(invocation: Invocation): Invocation {
  const { env } = invocation
  const goFlags = env.GOFLAGS || savedGoFlags(env)
  const GOFLAGS = /(?:^|\s)--?count=/.test(goFlags) ? goFlags : `${goFlags} -count=1`.trim()
  const afresh = { ...invocation, env: { TURBO_FORCE: 'true', NX_SKIP_NX_CACHE: 'true', ...env, GOFLAGS } }
  return withOptions(afresh, 'gradlew?', () => {
    const script = join(privateDir(homePath('cache')), 'fresh-tests.gradle')
    if (!existsSync(script)) replaceFile(script, GRADLE_SCRIPT)
    return ['--init-script', script]
  })
}

/** Runners collect the tests of a worktree that lies inside this one, whether or not git ignores it. */
export function withoutFolders(invocation: Invocation, all: string[]): Invocation {
  const { cwd, env } = invocation
  const folders = all.filter((folder) => folder.startsWith(`${cwd}/`))
  if (folders.length === 0) return invocation
  const ignored = folders.map((folder) => quote(`--ignore=${folder}`))
  const PYTEST_ADDOPTS = [env.PYTEST_ADDOPTS ?? [], ignored].flat().join(' ')
  const globs = folders.map((folder) => `${relative(cwd, folder).replace(/[!()*+?@[\]{|}]/g, '\\$&')}/**`)
  const options = { vitest: globs.map((glob) => `--exclude=${glob}`), jest: jestOptions(cwd, folders) }
  const exclusions: Exclusions = { cwd, folders, options }
  const told = { ...invocation, env: { ...env, PYTEST_ADDOPTS, [EXCLUSIONS]: JSON.stringify(exclusions) } }
  // Bun's and Deno's options would replace what their config excludes.
  const bunExcludes = (): boolean => textsOf(cwd, /\/bunfig\.toml$/).includes('pathIgnorePatterns')
  const denoExcludes = (): boolean => textsOf(cwd, /\/deno\.jsonc?$/).includes('"exclude"')
  return Object.entries({
    vitest: () => options.vitest,
    jest: () => options.jest,
    'bun test': () => (bunExcludes() ? [] : globs.map((glob) => `--path-ignore-patterns=${glob}`)),
    'deno test(?!.* --(?:ignore| ))': () => (denoExcludes() ? [] : [`--ignore=${folders.join(',')}`]),
  }).reduce((given: Invocation, [program, more]) => withOptions(given, program, more), told)
}

function textsOf(dir: string, names: RegExp): string {
  const files = entriesOf(dir).filter((file) => names.test(file))
  return files.map(readText).join('\n')
}

/** An option of Jest's replaces the config's setting of that name, so this takes one that the config doesn't use. */
function jestOptions(cwd: string, folders: string[]): string[] {
  const settings = textsOf(cwd, /\/(?:package\.json|jest\.config\.\w+)$/)
  const patterns = folders.map((folder) => `^${literal(folder)}/`)
  if (!settings.includes('modulePathIgnorePatterns')) return patterns.map((one) => `--modulePathIgnorePatterns=${one}`)
  if (settings.includes('testPathIgnorePatterns')) return []
  return ['/node_modules/', ...patterns].map((one) => `--testPathIgnorePatterns=${one}`)
}

/** Adds options wherever the command starts a program: itself, or by a package.json script that ends in it. */
function withOptions(invocation: Invocation, program: string, options: () => string[]): Invocation {
  const endsInProgram = (simple: string): boolean =>
    scriptsCalledBy(invocation.cwd, simple).some(
      ({ name, text }) => simple.includes(name) && starts(simpleCommandsOf(text).at(-1) ?? '', program),
    )
  const own = simpleCommands(invocation.command).filter(({ text }) => starts(text, program) || endsInProgram(text))
  return { ...invocation, command: replaceCommands(invocation.command, own, (text) => withArguments(text, options())) }
}

/** What `go env -w GOFLAGS=…` saved, which the variable would hide. */
function savedGoFlags({ GOENV, XDG_CONFIG_HOME }: Variables): string {
  const linuxDir = XDG_CONFIG_HOME || join(homedir(), '.config')
  const dir = process.platform === 'darwin' ? join(homedir(), 'Library/Application Support') : linuxDir
  const saved = unless([...MISSING, 'EACCES'], () => readText(GOENV || join(dir, 'go/env')))
  return /^GOFLAGS=(.*)$/m.exec(saved ?? '')?.[1] ?? ''
}
