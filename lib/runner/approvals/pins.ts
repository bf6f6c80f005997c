import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { parseJson } from '../../config/json.ts'
import { packageScripts, scriptsBehind } from '../../config/package-scripts.ts'
import type { EnvTemplate, Project } from '../../config/project.ts'
import { readText } from '../../config/text.ts'
import { HarnessError } from '../../errors/error.ts'
import { MISSING, unless } from '../../errors/expected.ts'
import { sha256 } from '../../worktree/digests.ts'
import { runnerFiles } from './runner-files.ts'
import { isRunnerVariable } from './runner-variables.ts'

export const PINS_FILE = 'harness.approved.json'
export const PINS_FORMAT = 1

export interface Pins {
  /** By where each is written, such as `test`, `suites.e2e`, `scripts.test` or `web/scripts.test`. Null where there is none. */
  commands: Record<string, string | null>
  /** Hashes, by path from the worktree's root. */
  files: Record<string, string>
  /** Each suite's other settings as JSON, by where they are written. Version 0.1 pinned neither this nor the next. */
  settings?: Record<string, string>
  /** Hashes of all the runners' config and hook files that there were, by path. */
  runnerFiles?: Record<string, string>
}

export function readPins(root: string): Pins | undefined {
  const text = unless(MISSING, () => readText(join(root, PINS_FILE)))
  return text === undefined ? undefined : parsePins(text, PINS_FILE)
}

export function parsePins(text: string, name: string): Pins {
  const hint = `Restore it from git, or delete it and run harness approve`
  const { format, ...pins } = parseJson<Pins & { format: number }>(text, name, hint)
  const { commands, files, settings = {}, runnerFiles: others = {} } = pins
  if (format === PINS_FORMAT && isMap(commands) && isMap(files) && isMap(settings) && isMap(others)) {
    return { ...pins, commands, files }
  }
  throw new HarnessError({ code: 'config', message: `${name} is not in a format that this harness reads`, hint })
}

/** The pins that the project would get now, with these test files. */
export async function currentPins(project: Project, tests: string[]): Promise<Required<Pins>> {
  const { root } = project.worktree
  const commands = commandsOf(project)
  const lines = Object.values(commands).flatMap((command) => command ?? [])
  const texts = await runnerFiles(root, tests, lines)
  const sorted = [...texts].sort(([one], [other]) => (one < other ? -1 : 1))
  return {
    commands,
    settings: settingsOf(project),
    runnerFiles: Object.fromEntries(sorted.map(([file, text]) => [file, hashOf(text)])),
    files: hashFiles(root, tests),
  }
}

/** Each pinned command, setting or file that has changed or gone, and each new runner's file, in words. */
export async function differences(pins: Pins, project: Project): Promise<string[]> {
  const now = await currentPins(project, Object.keys(pins.files))
  const changed = (what: string, key: string, from?: string | null, to?: string | null): string[] =>
    (from ?? null) === (to ?? null) ? [] : [`the ${what} ${key} has changed from ${from ?? 'none'} to ${to ?? 'none'}`]
  const changedFile = (file: string, from?: string, to?: string): string[] =>
    from === to ? [] : [`${file} ${!from ? 'is new, and can change which tests run' : to ? 'has changed' : 'is gone'}`]
  // Version 0.1 took `cd web && npm test` to run the root's script, and pinned that.
  const scripts = packageScripts(project.worktree.root)
  const commandAt = (key: string): string | null | undefined =>
    key.startsWith('scripts.') ? scripts[key.slice('scripts.'.length)] : now.commands[key]
  // A new suite switches no test off. Nor does an env file that isn't there, as an ignored one isn't in CI.
  const isGuarded = (key: string): boolean =>
    key.startsWith('envFile.')
      ? key in now.settings
      : key.startsWith('env.') || key.replace(/\.\w+$/, '') in pins.commands
  const settings = pins.settings ? Object.keys({ ...pins.settings, ...now.settings }).filter(isGuarded) : []
  const isHook = (key: string): boolean => key.replace(/^scripts\.(?:pre|post)/, 'scripts.') in pins.commands
  const keys = Object.keys({ ...pins.commands, ...(pins.settings && now.commands) })
  const commands = keys.filter((key) => key in pins.commands || isHook(key))
  const others = pins.runnerFiles ? Object.keys({ ...pins.runnerFiles, ...now.runnerFiles }) : []
  const all = [
    ...commands.flatMap((key) => changed('command', key, pins.commands[key], commandAt(key))),
    ...settings.flatMap((key) => changed('setting', key, pins.settings?.[key], now.settings[key])),
    ...others.flatMap((file) => changedFile(file, pins.runnerFiles?.[file], now.runnerFiles[file])),
    ...Object.entries(pins.files).flatMap(([file, pinned]) => changedFile(file, pinned, now.files[file])),
  ]
  return [...new Set(all)]
}

/** The suites' commands, and the package.json scripts that they lead to. */
function commandsOf({ test, suites, worktree }: Project): Pins['commands'] {
  const commands = new Map([['test', test?.run ?? null]])
  for (const [name, { run = null }] of Object.entries(suites)) commands.set(`suites.${name}`, run)
  const scripts = [...commands.values()].flatMap((command) => scriptsBehind(worktree.root, command ?? 'npm test'))
  for (const { name, text, cwd } of scripts) commands.set(`${cwd === '.' ? '' : `${cwd}/`}scripts.${name}`, text)
  return Object.fromEntries(commands)
}

/** Those that differ from their default. A timeout can't make a test pass, so it is free to change. */
function settingsOf({ test, suites, env, fileVariables }: Project): Record<string, string> {
  const named = Object.entries(suites).map(([name, suite]) => [`suites.${name}`, suite] as const)
  const settings = [...(test ? [['test', test] as const] : []), ...named].flatMap(([key, suite]) => {
    const { stack, seed, mode, allowEmpty, report } = suite
    const own = { stack, seed, mode, allowEmpty, report, env: inOrder(suite.env) }
    return Object.entries(own).map(([name, value]) => [`${key}.${name}`, value] as const)
  })
  const steering = (key: string, own: EnvTemplate): (readonly [string, unknown])[] =>
    Object.keys(own).flatMap((name) => (isRunnerVariable(name) ? [[`${key}.${name}`, own[name]] as const] : []))
  const all = [...settings, ...steering('env', env), ...steering('envFile', fileVariables)]
  return Object.fromEntries(all.flatMap(([key, value]) => (value ? [[key, JSON.stringify(value)]] : [])))
}

function inOrder(env: EnvTemplate): EnvTemplate | undefined {
  const names = Object.keys(env).toSorted()
  return names.length > 0 ? Object.fromEntries(names.map((name) => [name, env[name] ?? null])) : undefined
}

/** The hashes of those that exist. */
function hashFiles(root: string, files: string[]): Pins['files'] {
  const hashes = files.flatMap((file) => {
    const bytes = unless([...MISSING, 'EISDIR'], () => readFileSync(join(root, file)))
    return bytes ? [[file, hashOf(bytes)]] : []
  })
  return Object.fromEntries(hashes)
}

/** Line endings and a byte order mark don't count. */
function hashOf(content: Buffer | string): string {
  const bytes = Buffer.from(content).toString('latin1')
  const plain = bytes.includes('\0') ? bytes : bytes.replace(/^\xef\xbb\xbf/, '').replace(/\r\n?/g, '\n')
  return `sha256:${sha256(Buffer.from(plain, 'latin1'))}`
}

function isMap(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}
