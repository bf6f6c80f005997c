import { existsSync, readFileSync, realpathSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, delimiter, dirname, isAbsolute, join, resolve } from 'node:path'
import { MISSING, unless } from '../errors/expected.ts'
import { entriesOf } from '../home/paths.ts'
import type { Variables } from '../process/shell.ts'
import type { Worktree } from '../worktree/worktree.ts'

export type Checkout = Pick<Worktree, 'root' | 'git'>

/** The variables that tell a tool where to find code, or where to install and build it. */
const CODE_PATHS = [
  'PATH NODE_PATH CLASSPATH PERL5LIB ERL_LIBS MIX_BUILD_PATH MIX_DEPS_PATH R_LIBS R_LIBS_USER COMPOSER_VENDOR_DIR',
  'VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYTHONHOME PYTHONUSERBASE MYPYPATH UV_PROJECT UV_PROJECT_ENVIRONMENT PIPENV_PIPFILE',
  'RUBYLIB GEM_HOME GEM_PATH BUNDLE_GEMFILE BUNDLE_PATH BUNDLE_BIN_PATH BUNDLE_APP_CONFIG',
  'GOPATH GOBIN GOWORK CARGO_TARGET_DIR CPATH LIBRARY_PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH PKG_CONFIG_PATH COMPOSE_FILE',
].flatMap((names) => names.split(' '))

/** A supervisor asks about the same variables for each of its services. */
const answers = new WeakMap<Variables, Variables>()

/** The variables, less the entries of `PATH` and its kin that lead into another checkout of the repository. */
export function withoutOtherCheckouts(variables: Variables, own: Checkout): Variables {
  const known = answers.get(variables)
  if (known) return known
  const kept = { ...variables }
  const names = CODE_PATHS.filter((name) => variables[name])
  const others = names.length > 0 ? otherCheckouts(own) : []
  for (const name of others.length > 0 ? names : []) {
    const entries = variables[name]?.split(delimiter) ?? []
    const rest = entries.filter((entry) => !isAbsolute(entry) || !otherCheckoutAt(entry, own.root, others))
    if (rest.some(Boolean)) kept[name] = rest.join(delimiter)
    else delete kept[name]
  }
  answers.set(variables, kept)
  return kept
}

/** Those of this process's variables that may be dropped. */
export function inheritedCodePaths(): Variables {
  return Object.fromEntries(CODE_PATHS.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])))
}

/** The roots of the repository's other checkouts, from git's own files. */
export function otherCheckouts({ root, git }: Checkout): string[] {
  if (!git) return []
  const linked = entriesOf(join(git.commonDir, 'worktrees')).flatMap((dir) => {
    const pointer = unless(MISSING, () => readFileSync(join(dir, 'gitdir'), 'utf8'))
    return pointer ? dirname(resolve(dir, pointer.trimEnd())) : []
  })
  // A bare repository has no index. A checkout of dotfiles holds all of the user's tools.
  const hasMain = basename(git.commonDir) === '.git' && existsSync(join(git.commonDir, 'index'))
  return [...(hasMain ? [dirname(git.commonDir)] : []), ...linked].filter(
    (other) => other !== root && other !== homedir(),
  )
}

/** The one of `others` that a path leads into. Checkouts may lie inside each other, and the innermost counts. */
export function otherCheckoutAt(path: string, root: string, others: string[]): string | undefined {
  const real = `${realPathOf(path)}/`
  const [innermost] = [root, ...others].filter((dir) => real.startsWith(`${dir}/`)).sort((a, b) => b.length - a.length)
  return innermost === root ? undefined : innermost
}

export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync.native(path) : resolve(path)
}
