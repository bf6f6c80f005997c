import { existsSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { escapePath, globSync } from 'tinyglobby'
import type { Project } from '../../config/project.ts'
import { HarnessError } from '../../errors/error.ts'
import { replaceFile } from '../../home/replace-file.ts'
import { nestedWorktrees } from '../files/list.ts'
import { currentPins, PINS_FILE, PINS_FORMAT, readPins, type Pins } from './pins.ts'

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
  const named = new Set(
    globs.length > 0
      ? globs.flatMap((glob) => filesOf(glob, { root, cwd, pinned }))
      : pinned.length > 0
        ? pinned
        : usualTests(root),
  )
  const nested = nestedWorktrees(project.worktree).map((folder) => `${relative(root, folder)}/`)
  const own = [...named].filter((file) => !nested.some((folder) => file.startsWith(folder)))
  const kept = Object.entries(old.files).filter(([file]) => !named.has(file))
  const now = await currentPins(project, [...own, ...kept.map(([file]) => file)])
  const approved = Object.entries(now.files).filter(([file]) => named.has(file))
  const files = Object.fromEntries([...kept, ...approved].sort(([one], [other]) => (one < other ? -1 : 1)))
  const { commands, settings, runnerFiles } = now
  const changes = [
    ...changesOf(old.commands, commands).map(([verb, key]) => `${verb} the command ${key}: ${commands[key] ?? 'none'}`),
    ...changesOf(old.settings ?? {}, settings).map(
      ([verb, key]) => `${verb} the setting ${key}: ${settings[key] ?? 'none'}`,
    ),
    ...changesOf(old.runnerFiles ?? {}, runnerFiles).map(([verb, file]) => `${verb} ${file}`),
    ...(old.runnerFiles || pinned.length === 0 ? [] : ["pin the suites' settings and the runners' files from now on"]),
    ...changesOf(old.files, files).map(([verb, file]) => `${verb} ${file}`),
  ]
  return { pins: { commands, settings, runnerFiles, files }, changes: [...new Set(changes)] }
}

export function writePins(root: string, pins: Pins): void {
  replaceFile(join(root, PINS_FILE), `${JSON.stringify({ format: PINS_FORMAT, ...pins }, null, 2)}\n`)
}

/** A glob's files, and the pinned ones that it names though they are gone. */
function filesOf(glob: string, { root, cwd, pinned }: { root: string; cwd: string; pinned: string[] }): string[] {
  const path = relative(root, resolve(cwd, glob)) || '.'
  if (/^\.\.(?:\/|$)/.test(path))
    throw new HarnessError({
      code: 'usage',
      message: `${glob} is outside this worktree`,
      hint: `Name files under ${root}`,
    })
  // The shell may have expanded it already, to a name such as `[id].test.ts`.
  const pattern = existsSync(join(root, path)) ? escapePath(path) : path
  const found = globSync(pattern, { cwd: root, ignore: [...IGNORED, PINS_FILE] })
  const files = [...found, ...pinned.filter((file) => `${file}/`.startsWith(`${path}/`))]
  if (files.length > 0) return files
  throw new HarnessError({
    code: 'usage',
    message: `No file matches ${glob}`,
    hint: 'Paths are from the current folder',
  })
}

function usualTests(root: string): string[] {
  const files = globSync(USUAL_TESTS, { cwd: root, ignore: [...IGNORED, ...GENERATED] })
  if (files.length > 0) return files
  throw new HarnessError({
    code: 'usage',
    message: 'Found no test files to approve',
    hint: `To name them, run harness approve 'GLOB'`,
  })
}

function changesOf(old: Record<string, unknown>, now: Record<string, unknown>): [verb: string, key: string][] {
  return Object.keys({ ...old, ...now })
    .filter((key) => old[key] !== now[key])
    .map((key) => [!(key in old) ? 'pin' : key in now ? 'update' : 'unpin', key])
}
