import { existsSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { textIfReadable } from '../config/env-files.ts'

/** What one run of make does. Paths are from the root of the worktree. */
export interface MakeRun {
  file: string
  cwd: string
  /** The files whose assignments beat the environment. make passes those on even without `export`. */
  included: string[]
  /** The arguments that make hands down to any make below it. */
  flags: string[]
  /** Each line has a shell of its own. */
  lines: { target: string; text: string }[]
}

interface Makefile {
  variables: Map<string, string>
  rules: Map<string, { needs: string[]; lines: string[] }>
  /** Every file that has been named by an `include`. */
  included: string[]
}

const NAMES = ['GNUmakefile', 'makefile', 'Makefile']
const OPTIONS = { folder: ['-C', '--directory'], file: ['-f', '--file', '--makefile'] }
const ENV_FILE = /env(?!.*\.mk$)[^/]*$/
const ASSIGNMENT = /^(?:(?:export|override) +)?([\w.-]+) *(\?|:{0,2}|\+)= *(.*)/
/** Only a condition on whether a file exists is judged. Of any other, neither branch is read. */
const IF_EXISTS = /^if(n?)eq\b[ (,"']*\$\(wildcard ((?:[^()]|\([^()]*\))*)\)[ ),"']*$/
const KEEPS_ENVIRONMENT = /^(-[a-z]*e[a-z]*|--environment-overrides)$/

/** `args` follow the word `make`, in a command that runs in the folder `start`. `env` is what `?=` yields to. */
export function makeRun(root: string, start: string, args: string[], env: [string, string][]): MakeRun | undefined {
  const words = args.flatMap((arg) => /^(--[\w-]+)=(.*)/.exec(arg)?.slice(1) ?? arg)
  const valuesOf = (options: string[]): string[] => words.filter((_, index) => options.includes(words[index - 1] ?? ''))
  const cwd = join(start, ...valuesOf(OPTIONS.folder))
  const name = [...valuesOf(OPTIONS.file), ...NAMES].find((name) => existsSync(resolve(root, cwd, name)))
  if (!name) return undefined
  const keepsEnvironment = words.some((word) => KEEPS_ENVIRONMENT.test(word))
  const given = words.flatMap((word) => (/^\w+=/.test(word) ? [word.split(/=(.*)/, 2) as [string, string]] : []))
  const settings = new Map([['MAKE', 'make'], ['CURDIR', '.'], ['PWD', '.'], ...given])
  const makefile: Makefile = { variables: new Map(env), rules: new Map(), included: [] }
  const expand = (text: string, depth: number = 0): string =>
    text.replace(/\$\$|\$[({](?:wildcard )?([\w./-]+)[)}]/g, (whole, used?: string) => {
      if (!used || whole.includes(' ')) return used ?? '$'
      const value = settings.get(used) ?? makefile.variables.get(used)
      return value === undefined || depth > 5 ? `\${${used}}` : expand(value, depth + 1)
    })
  read(makefile, resolve(root, cwd), name, expand)
  const { rules, variables } = makefile
  const taken = valuesOf(Object.values(OPTIONS).flat())
  const asked = words.filter((word) => !/^(-|\w+=|\d+$)/.test(word) && !taken.includes(word))
  const first = variables.get('.DEFAULT_GOAL') ?? [...rules.keys()].find((target) => !/^\.|%/.test(target)) ?? ''
  const targets = new Set(asked.length > 0 ? asked : [first])
  for (const target of targets) for (const need of rules.get(target)?.needs ?? []) targets.add(need)
  return {
    file: join(cwd, name),
    cwd,
    included: keepsEnvironment
      ? []
      : makefile.included.filter((file) => ENV_FILE.test(file)).map((file) => join(cwd, file)),
    flags: words.filter((word) => KEEPS_ENVIRONMENT.test(word) || /^\w+=/.test(word)),
    lines: [...targets].flatMap(
      (target) =>
        rules.get(target)?.lines.map((line) => ({ target, text: expand(line).replace(/^[\s@+-]+/, '') })) ?? [],
    ),
  }
}

function read(makefile: Makefile, folder: string, name: string, expand: (text: string) => string): void {
  const { variables, rules, included } = makefile
  const conditions: (boolean | 'unknown')[] = []
  const judge = (condition: string): boolean | 'unknown' => {
    const [, negated, file] = IF_EXISTS.exec(condition) ?? []
    return file ? existsSync(resolve(folder, expand(file))) === Boolean(negated) : 'unknown'
  }
  let current: string[] = []
  for (const line of textIfReadable(resolve(folder, name))
    .replace(/\\\r?\n\s*/g, ' ')
    .split(/\r?\n/)) {
    const text = line.replace(/#.*/, '').trim()
    if (/^(ifn?(eq|def)|define)\b/.test(text)) conditions.push(judge(text))
    else if (/^end(if|ef)\b/.test(text)) conditions.pop()
    else if (/^else\b/.test(text) && !line.startsWith('\t'))
      conditions.push(conditions.pop() === false ? text === 'else' || judge(text.slice(5)) : 'unknown')
    else if (conditions.some((holds) => holds !== true)) continue
    else if (line.startsWith('\t') && current.length > 0)
      for (const target of current) rules.get(target)?.lines.push(line)
    else if (/^[-s]?include /.test(text)) {
      for (const file of expand(text)
        .split(/\s+/)
        .slice(1)
        .filter((file) => !included.includes(join(file)))) {
        included.push(join(file))
        if (!ENV_FILE.test(file)) read(makefile, folder, file, expand)
      }
    } else if (ASSIGNMENT.test(text)) {
      const [, variable = '', kind, value = ''] = ASSIGNMENT.exec(text) ?? []
      if (kind === '+') variables.set(variable, `${variables.get(variable) ?? ''} ${value}`)
      else if (kind !== '?' || !variables.has(variable)) variables.set(variable, value)
      current = []
    } else if (/^[^=]+:/.test(text)) {
      const [, targets = '', needs = '', recipe] = /^(.*?)::?([^;]*)(?:;(.*))?/.exec(text) ?? []
      current = expand(targets).trim().split(/\s+/)
      for (const target of current) {
        const rule = rules.get(target) ?? { needs: [], lines: [] }
        rules.set(target, {
          needs: [...rule.needs, ...expand(needs).split(/\s+/)],
          lines: [...rule.lines, ...(recipe ? [recipe] : [])],
        })
      }
    }
  }
}
