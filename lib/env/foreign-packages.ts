import { existsSync, lstatSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import { name as OWN_PACKAGE } from '../../package.json'
import { textIfReadable } from '../config/env-files.ts'
import type { Project } from '../config/project.ts'
import type { ErrorFacts } from '../errors/error.ts'
import { entriesOf } from '../home/paths.ts'
import { foldersUpTo, localVenv, quote } from '../process/shell.ts'
import type { Command } from './commands.ts'
import { otherCheckoutAt, otherCheckouts, realPathOf } from './other-checkouts.ts'
import { manifestIn, membersOf } from './workspaces.ts'

const LANGUAGES = {
  node: /(?<![\w.-])(?:node|npm|npx|pnpm|yarn|bunx?|tsx|jest|vitest|mocha|vite|next)(?![\w./-])|\.[cm]?[jt]s\b/,
  python:
    /(?<![\w.-])(?:python[\d.]*|pytest|uv|poetry|tox|flask|[ug]+[vn]icorn|celery|alembic|fastapi)(?![\w./-])|\.py\b/,
  other:
    /(?<![\w.-])(?:go|cargo|bundle|ruby|rails|rspec|mix|php|dotnet|mvnw?|gradlew?|psql|redis-server|mongod)(?![\w./-])/,
}

const INSTALLERS = {
  'pnpm-lock.yaml': 'pnpm install',
  'yarn.lock': 'yarn install',
  'bun.lock': 'bun install',
  'bun.lockb': 'bun install',
  'package-lock.json': 'npm ci',
}

/** The ways in which these commands would import another checkout's packages. Each chain is a command and its scripts. */
export function foreignPackages(project: Project, chains: Command[][]): ErrorFacts[] {
  const { worktree, fileVariables } = project
  const { root } = worktree
  let listed: string[] | undefined
  const others = (): string[] => (listed ??= otherCheckouts(worktree))
  const inNode = once((folder) => foreignNodePackage(root, folder, others))
  const inPython = once((cwd, pythonPath) => foreignEditable(root, cwd, pythonPath, others))
  return chains.flatMap((chain) =>
    chain.flatMap(({ cwd, env, text }) => {
      const folder = resolve(root, cwd)
      const inline = text.split('PYTHONPATH=')[1]?.split(' ')[0]
      const python = inPython(
        folder,
        inline ?? env.PYTHONPATH ?? process.env.PYTHONPATH ?? fileVariables.PYTHONPATH ?? '',
      )
      const node = foldersUpTo(root, folder).flatMap((dir) => inNode(dir) ?? [])
      return [
        ...(node.length > 0 && mayRun('node', chain) ? node : []),
        ...(python && mayRun('python', chain) ? [python] : []),
      ]
    }),
  )
}

/** Most commands run in the same few folders. */
function once<T>(find: (folder: string, setting: string) => T): (folder: string, setting?: string) => T {
  const found = new Map<string, T>()
  return (folder, setting = '') => {
    const key = `${folder}\0${setting}`
    if (!found.has(key)) found.set(key, find(folder, setting))
    return found.get(key) as T
  }
}

/** A command that names no language's tools, such as `make test`, may run any. */
function mayRun(language: keyof typeof LANGUAGES, chain: Command[]): boolean {
  const named = Object.entries(LANGUAGES).filter(([, tools]) => chain.some(({ text }) => tools.test(text)))
  return named.length === 0 || named.some(([name]) => name === language)
}

/** Node looks for a package in every folder above the importing file, and so in the checkout around a nested worktree. */
function foreignNodePackage(root: string, folder: string, others: () => string[]): ErrorFacts | undefined {
  if (!existsSync(join(folder, 'package.json')) || existsSync(join(root, '.pnp.cjs'))) return undefined
  const isLinked = lstatSync(join(folder, 'node_modules'), { throwIfNoEntry: false })?.isSymbolicLink()
  if (!isLinked && !(installedIn(dirname(root), '') && others().length > 0)) return undefined
  const { dependencies, devDependencies } = manifestIn(folder)
  const declared = { ...dependencies, ...devDependencies }
  const members = membersOf(folder).flatMap(({ name }) => name ?? [])
  for (const name of new Set([...members, ...Object.keys(declared)])) {
    const found = name !== OWN_PACKAGE && installedIn(folder, name)
    const isInside = found && found.startsWith(`${root}/`)
    if (!found || (isInside && !isLinked)) continue
    const real = realPathOf(found)
    const other = otherCheckoutAt(real, root, others())
    // Whoever links node_modules shares the libraries on purpose, but not the repository's own code.
    if (!other || (isInside && real.includes('/node_modules/'))) continue
    const [, install = 'npm install'] =
      Object.entries(INSTALLERS).find(([file]) => existsSync(join(folder, file))) ?? []
    const command = `${folder === root ? '' : `cd ${quote(relative(root, folder))} && `}${install}`
    return {
      code: 'other-checkout',
      message: `The package ${name} would come from another checkout, ${other}, since this worktree's ${isLinked ? 'node_modules is a link to it' : "node_modules doesn't have it"}`,
      hint: `${isLinked ? `Remove the link with rm ${quote(join(folder, 'node_modules'))}, then run` : 'Run'} ${command}. For every new worktree, add to the config: setup: ${command}`,
    }
  }
  return undefined
}

function installedIn(folder: string, name: string): string | undefined {
  const path = join(folder, 'node_modules', name)
  if (existsSync(path)) return path
  return dirname(folder) === folder ? undefined : installedIn(dirname(folder), name)
}

/** `pip install -e` writes the source's absolute path into the environment, which a link or a copy of it keeps. */
function foreignEditable(
  root: string,
  cwd: string,
  pythonPath: string,
  others: () => string[],
): ErrorFacts | undefined {
  const own = localVenv(root, cwd)
  const venv = own ?? process.env.VIRTUAL_ENV ?? process.env.CONDA_PREFIX
  // An inherited one inside another checkout is dropped.
  if (!venv || others().length === 0 || (!own && otherCheckoutAt(venv, root, others()))) return undefined
  const searched = pythonPath
    .split(':')
    .flatMap((entry) => (entry ? resolve(cwd, entry.replace(/^\$\{?PWD\}?/, '.')) : []))
  for (const source of editableSources(venv)) {
    const other = otherCheckoutAt(source, root, others())
    if (!other) continue
    // PYTHONPATH comes before what is installed.
    const twin = join(root, relative(other, realPathOf(source)))
    if (searched.includes(twin) || searched.includes(dirname(twin))) continue
    const isShared = own && realPathOf(own) !== own
    const install = `${own && !isShared ? '' : 'python3 -m venv .venv && '}.venv/bin/python -m pip install -e .`
    return {
      code: 'other-checkout',
      message: `Python would import ${source} from another checkout, since ${venv} has it as an editable install`,
      hint: `${isShared ? `Remove the link with rm ${quote(own)}. ` : ''}Install this worktree's code in its own .venv, as with uv sync, or ${install}`,
    }
  }
  return undefined
}

function editableSources(venv: string): string[] {
  return entriesOf(join(venv, 'lib'))
    .flatMap((lib) => (/\/(python|pypy)[\d.]+t?$/.test(lib) ? entriesOf(join(lib, 'site-packages')) : []))
    .filter((file) => /\.pth$|\/_+editable_[^/]*\.py$/.test(file))
    .flatMap((file) => textIfReadable(file).match(file.endsWith('.pth') ? /^\/.*/gm : /(?<=')\/[^']+(?=')/g) ?? [])
}
