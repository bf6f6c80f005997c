import { existsSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'

export type Variables = Record<string, string>

export const ADDED_TO_PATH = 'HARNESS_PATH'

/** Names a folder of programs that lead a database's own clients to the stack's. */
export const CLIENTS = 'HARNESS_CLIENTS'

/** Quotes text as one word for sh. */
export function quote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`
}

/** Puts the nearest `.venv` first on PATH, then the `node_modules/.bin` of `cwd` and of each folder up to `root`. */
export function withLocalBin(env: Variables, root: string, cwd: string = root): Variables {
  const venv = localVenv(root, cwd)
  const bins = [
    ...(venv ? [join(venv, 'bin')] : []),
    ...foldersUpTo(root, cwd).map((dir) => join(dir, 'node_modules/.bin')),
    ...pathOf(env, CLIENTS),
  ]
  return notePathChange(env, {
    ...env,
    ...(venv && { VIRTUAL_ENV: venv }),
    PATH: [...bins, ...pathOf(env)].join(delimiter),
  })
}

/** The changes to `env` that let a shell find the stack's database clients first, if it has any. */
export function clientsOnPath(env: Variables): Variables {
  if (!env[CLIENTS]) return {}
  const first = (name: string): string => [...pathOf(env, CLIENTS), ...pathOf(env, name)].join(delimiter)
  return { PATH: first('PATH'), [ADDED_TO_PATH]: first(ADDED_TO_PATH) }
}

/** The worktree's own Python environment for a command in `cwd`. */
export function localVenv(root: string, cwd: string): string | undefined {
  return foldersUpTo(root, cwd)
    .map((dir) => join(dir, '.venv'))
    .find((venv) => existsSync(join(venv, 'bin')))
}

/** `cwd`, and each folder above it up to `root`. */
export function foldersUpTo(root: string, cwd: string): string[] {
  return cwd.startsWith(`${root}/`) ? [cwd, ...foldersUpTo(root, dirname(cwd))] : [root]
}

/** Notes in `after` which folders harness has put on PATH, so that they don't follow a user into another worktree. */
export function notePathChange(before: Variables, after: Variables): Variables {
  const added = pathOf(after).filter((folder) => !pathOf(before).includes(folder))
  return added.length > 0
    ? { ...after, [ADDED_TO_PATH]: [...pathOf(before, ADDED_TO_PATH), ...added].join(delimiter) }
    : after
}

export function withoutAddedPath({ [ADDED_TO_PATH]: added, ...env }: Variables): Variables {
  if (!added) return env
  return {
    ...env,
    PATH: pathOf(env)
      .filter((folder) => !added.split(delimiter).includes(folder))
      .join(delimiter),
  }
}

function pathOf(env: Variables, name: string = 'PATH'): string[] {
  return env[name] ? env[name].split(delimiter) : []
}
