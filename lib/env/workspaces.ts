import { basename, join, relative, resolve } from 'node:path'
import { textIfReadable } from '../config/env-files.ts'
import { parseJson } from '../config/json.ts'
import { unless } from '../errors/expected.ts'
import { entriesOf } from '../home/paths.ts'
import { foldersUpTo } from '../process/shell.ts'

export interface Manifest {
  name?: string
  dependencies?: Record<string, string>
  devDependencies?: Record<string, string>
  workspaces?: string[] | { packages?: string[] }
}

/** A package of a workspace. `folder` is absolute. */
export interface Member extends Manifest {
  folder: string
}

/** A script that a command runs in one package. */
interface Call {
  member: Member
  script: string
}

interface Turbo {
  tasks?: Record<string, { dependsOn?: string[] } | undefined>
  /** Version 1's name for `tasks`. */
  pipeline?: Turbo['tasks']
}

/** Each tool's options that pick packages, and its words for all of them. Turborepo and Lerna need none. */
const TOOLS: Record<string, { picks: string[]; all?: RegExp }> = {
  npm: { picks: ['-w', '--workspace'], all: /^(-ws|--ws|--workspaces)$/ },
  pnpm: { picks: ['-F', '--filter'], all: /^(-r|--recursive)$/ },
  yarn: { picks: ['workspace', '--include', '--from'], all: /^workspaces$/ },
  bun: { picks: ['-F', '--filter'], all: /^--workspaces$/ },
  turbo: { picks: ['-F', '--filter'] },
  lerna: { picks: ['--scope'] },
}
const LEAVES_OUT = ['--ignore', '--exclude']

/** The scripts that one simple command in the folder `cwd` runs across a workspace, from its word at `start` on. */
export function workspaceCalls(
  root: string,
  cwd: string,
  words: string[],
): { start: number; calls: Call[] } | undefined {
  const start = words.findLastIndex((word) => Object.hasOwn(TOOLS, basename(word)))
  const name = basename(words[start] ?? '')
  const tool = TOOLS[name]
  if (!tool) return undefined
  const given = words.slice(start + 1).flatMap((word) => /^(--?[\w-]+)=(.*)/.exec(word)?.slice(1) ?? word)
  const isScript = (arg: string, index: number): boolean =>
    /^(?!(run|run-script|watch|workspaces?|foreach|\d+)$)[\w@]/.test(arg) &&
    ![...tool.picks, ...LEAVES_OUT].includes(given[index - 1] ?? '')
  // pnpm hands all that follows the script's name to the script.
  const end = given.findIndex(
    (arg, index) => arg === '--' || (name === 'pnpm' && isScript(given[index - 1] ?? '', index - 1)),
  )
  const args = end < 0 ? given : given.slice(0, end)
  const valuesOf = (options: string[]): string[] => args.filter((_, index) => options.includes(args[index - 1] ?? ''))
  const [picked, leftOut] = [valuesOf(tool.picks), valuesOf(LEAVES_OUT)]
  if (picked.length === 0 && tool.all && !args.some((arg) => tool.all?.test(arg))) return undefined
  const [workspace] = foldersUpTo(root, resolve(root, cwd)).filter((folder) => globsIn(folder).length > 0)
  if (!workspace) return undefined
  const members = membersOf(workspace)
  const scripts = args.filter(isScript)
  const filters = [...picked, ...leftOut.map((filter) => `!${filter}`)]
  // Turborepo in a package's folder runs that package alone.
  const here = name === 'turbo' && picked.length === 0 && members.find(({ folder }) => folder === resolve(root, cwd))
  const chosen = here ? [here] : members.filter((member) => isPicked(filters, member, workspace))
  if (name === 'turbo') return { start, calls: turboCalls(workspace, members, scripts, chosen) }
  return { start, calls: chosen.flatMap((member) => scripts.slice(0, 1).map((script) => ({ member, script }))) }
}

export function manifestIn(folder: string): Manifest {
  return jsonIn(join(folder, 'package.json'))
}

/** A part of a glob with a `*` is taken for all entries of one folder, which spares loading a glob library. */
export function membersOf(workspace: string): Member[] {
  const globs = globsIn(workspace)
  const leftOut = globs.filter((glob) => glob.startsWith('!'))
  const step = (folders: string[], part: string): string[] =>
    folders.flatMap((folder) => (part.includes('*') ? entriesOf(folder) : resolve(folder, part)))
  return globs
    .filter((glob) => !leftOut.includes(glob))
    .flatMap((glob) => glob.replace('**/*', '*').split('/').reduce(step, [workspace]))
    .filter((folder) => isPicked(leftOut, { folder }, workspace))
    .map((folder) => ({ ...manifestIn(folder), folder }))
}

function globsIn(folder: string): string[] {
  const { workspaces } = manifestIn(folder)
  const [pnpm = ''] =
    /(?<=^packages:)[^]*?(?=^\w|$(?![^]))/m.exec(textIfReadable(join(folder, 'pnpm-workspace.yaml'))) ?? []
  const listed = pnpm.replace(/#.*/g, '').match(/[!\w.*@][^\s'",\]]*/g) ?? []
  return [...(Array.isArray(workspaces) ? workspaces : (workspaces?.packages ?? [])), ...listed]
}

/** A filter is a package's name, with or without its scope, or its folder. One by git's history picks nothing here. */
function isPicked(filters: string[], { name = '', folder }: Member, workspace: string): boolean {
  const matches = (filter: string): boolean => {
    const glob = filter.replace(/^!|\^?\.\.\.\^?|[{}]/g, '').replace(/^\.\/|\/$/g, '')
    const pattern = new RegExp(`^${glob.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`)
    return [name, basename(name), relative(workspace, folder)].some((text) => pattern.test(text))
  }
  const wanted = filters.filter((filter) => !filter.startsWith('!'))
  const isLeftOut = filters.some((filter) => filter.startsWith('!') && matches(filter))
  return !isLeftOut && (wanted.length === 0 || wanted.some(matches))
}

/** The tasks that were asked for, and all that they depend on. */
function turboCalls(workspace: string, members: Member[], asked: string[], chosen: Member[]): Call[] {
  const { pipeline, tasks = pipeline } = jsonIn<Turbo>(join(workspace, 'turbo.json'))
  const calls = new Map<string, Call>()
  const add = (task: string, within: Member[]): void => {
    const [script = '', owner] = task.split('#').reverse()
    const named = owner === '//' ? [{ name: owner, folder: workspace }] : members.filter(({ name }) => name === owner)
    for (const member of owner ? named : within) {
      const key = `${member.name}#${script}`
      if (calls.has(key)) continue
      calls.set(key, { member, script })
      const { dependencies, devDependencies }: Manifest = member
      const used = members.filter(({ name = '' }) => name in { ...dependencies, ...devDependencies })
      for (const other of (tasks?.[key] ?? tasks?.[script])?.dependsOn ?? [])
        add(other.replace(/^\^/, ''), other.startsWith('^') ? used : [member])
    }
  }
  for (const task of asked) add(task, chosen)
  return [...calls.values()]
}

function jsonIn<T extends object>(file: string): Partial<T> {
  return unless(['config'], () => parseJson<T>(textIfReadable(file), file, '')) ?? {}
}
