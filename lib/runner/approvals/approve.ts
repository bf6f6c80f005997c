import { existsSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { escapePath, globSync } from 'tinyglobby'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { replaceFile } from '../../home/replace-file.ts'
import { nestedWorktrees } from '../files/list.ts'
import { currentPins, parsePins, PINS_FILE, PINS_FORMAT, readPins, type Pins } from './pins.ts'

/** What a first approval pins when no file is named. */
const USUAL_TESTS = [
  '**/*.{test,spec}.*',
  '**/*_{test,spec}.{go,py,rb}',
  '**/test_*.py',
  '**/__tests__/**',
  '**/tests/*.rs',
  'test/**/*.{js,cjs,mjs,ts}',
  '**/*_test.{exs,ts,js}',
  '**/*{Test,Tests}.{php,java,kt,cs}',
  '**/*.bats',
]
const IGNORED = ['**/node_modules/**', '**/.git/**', '**/__pycache__/**']
const GENERATED = ['**/{dist,build,target,vendor,venv}/**']

export interface Proposal {
  pins: Pins
  /** How they differ from those in force, in words. */
  changes: string[]
}

/** The pins after approving `globs`. With none, everything that is pinned already is approved as it now is. */
export async function propose(project: Project, globs: string[], cwd: string): Promise<Proposal> {
  const { root } = project.worktree
  const old: Pins = readPins(root) ?? { commands: {}, files: {} }
  const pinned = Object.keys(old.files)
  const given = globs.length > 0 ? globs.flatMap((glob) => filesOf(glob, { root, cwd, pinned })) : pinned
  const named = new Set(given.length > 0 ? given : usualTests(root))
  const nested = nestedWorktrees(project.worktree).map((folder) => `${relative(root, folder)}/`)
  const own = [...named].filter((file) => !nested.some((folder) => file.startsWith(folder)))
  const kept = Object.entries(old.files).filter(([file]) => !named.has(file))
  const now = await currentPins(project, [...own, ...kept.map(([file]) => file)])
  const approved = Object.entries(now.files).filter(([file]) => named.has(file))
  const files = Object.fromEntries([...kept, ...approved].sort(([one], [other]) => (one < other ? -1 : 1)))
  const { commands, settings, runnerFiles } = now
  const withValues = (what: string, from: Pins['commands'], to: Pins['commands']): string[] =>
    changesOf(from, to).map(([verb, key]) => `${verb} the ${what} ${key}: ${to[key] ?? 'none'}`)
  const changes = [
    ...withValues('command', old.commands, commands),
    ...withValues('setting', old.settings ?? {}, settings),
    ...changesOf(old.runnerFiles ?? {}, runnerFiles).map(([verb, file]) => `${verb} ${file}`),
    ...(old.runnerFiles || pinned.length === 0 ? [] : ["pin the suites' settings and the runners' files from now on"]),
    ...changesOf(old.files, files).map(([verb, file]) => `${verb} ${file}`),
  ]
  return { pins: { commands, settings, runnerFiles, files }, changes: [...new Set(changes)] }
}

/** The pins that a commit holds, which the branch under test can't rewrite. */
export async function pinsAt(root: string, ref: string): Promise<Pins | undefined> {
  const { fileAt, objectId } = await import('../../worktree/git.ts')
  const commit = await objectId(root, `${ref}^{commit}`)
  const hint = 'A shallow clone may lack it. To get it, run git fetch origin BRANCH, and pass --base FETCH_HEAD'
  if (!commit) throw usageError(`There is no commit ${ref}`, hint)
  const text = await fileAt(root, commit, PINS_FILE)
  return text === undefined ? undefined : parsePins(text.trim(), `${PINS_FILE} in ${ref}`)
}

export function writePins(root: string, pins: Pins): void {
  replaceFile(join(root, PINS_FILE), `${JSON.stringify({ format: PINS_FORMAT, ...pins }, null, 2)}\n`)
}

/** A glob's files, and the pinned ones that it names though they are gone. */
function filesOf(glob: string, { root, cwd, pinned }: { root: string; cwd: string; pinned: string[] }): string[] {
  const path = relative(root, resolve(cwd, glob)) || '.'
  if (/^\.\.(?:\/|$)/.test(path)) throw usageError(`${glob} is outside this worktree`, `Name files under ${root}`)
  // The shell may have expanded it already, to a name such as `[id].test.ts`.
  const pattern = existsSync(join(root, path)) ? escapePath(path) : path
  const found = globSync(pattern, { cwd: root, ignore: [...IGNORED, PINS_FILE] })
  const files = [...found, ...pinned.filter((file) => `${file}/`.startsWith(`${path}/`))]
  if (files.length > 0) return files
  throw usageError(`No file matches ${glob}`, 'Paths are from the current folder')
}

function usualTests(root: string): string[] {
  const files = globSync(USUAL_TESTS, { cwd: root, ignore: [...IGNORED, ...GENERATED] })
  if (files.length > 0) return files
  throw usageError('Found no test files to approve', `To name them, run harness approve 'GLOB'`)
}

function usageError(message: string, hint: string): HarnessError {
  return new HarnessError({ code: 'usage', message, hint })
}

function changesOf(old: Record<string, unknown>, now: Record<string, unknown>): [verb: string, key: string][] {
  return Object.keys({ ...old, ...now })
    .filter((key) => old[key] !== now[key])
    .map((key) => [!(key in old) ? 'pin' : key in now ? 'update' : 'unpin', key])
}
