import { safeParse, type BaseIssue, type IssuePathItem } from 'valibot'
import { HarnessError } from '../errors/error.ts'
import { configSchema, type Config } from './schema.ts'
import { suggest } from './spelling.ts'

type Issue = BaseIssue<unknown>

/** Reports a fault at a key of the config, such as `services.api.needs`. */
export type Reject = (key: string, problem: string, hint: string) => never

export function rejectIn(file: string): Reject {
  return (key, problem, hint) => {
    throw new HarnessError({ code: 'config', message: `${file}: ${key || 'the config'} ${problem}`, hint })
  }
}

export function validate(content: unknown, reject: Reject): Config {
  const result = safeParse(configSchema, content)
  if (result.success) return result.output
  // A misspelt key is reported both as unknown and as missing. Prefer the first, which names the cause.
  const faults = result.issues.flatMap((issue) => innermost(issue, []))
  const [issue, path] = faults.find(([fault]) => fault.expected === 'never') ?? faults[0] ?? [result.issues[0], []]
  const list = path.findIndex(({ type, input }) => type === 'object' && Array.isArray(input))
  if (list >= 0)
    return reject(keyOf(path.slice(0, list)), 'must be a map, not a list', 'Write each entry as name: value')
  return reject(keyOf(path), ...describe(issue, String(path.at(-1)?.key)))
}

/** For a key with several forms, finds the faults under the form that the value most resembles. */
function innermost(issue: Issue, above: IssuePathItem[]): [Issue, IssuePathItem[]][] {
  const path = [...above, ...(issue.path ?? [])]
  const shape = Array.isArray(issue.input) ? 'array' : 'object'
  const inner = (issue.issues ?? [])
    .flatMap((form) => innermost(form, path))
    .filter(
      ([form, deeper]) =>
        deeper[path.length]?.type === shape || (form.kind === 'validation' && deeper.length === path.length),
    )
  if (inner.length > 0) return inner
  const choices = typeof issue.input === 'string' && issue.issues?.find(({ type }) => type === 'picklist')
  return [[choices || issue, path]]
}

function describe({ type, expected, received, message, input }: Issue, key: string): [problem: string, hint: string] {
  const isMap = type === 'strict_object'
  if (isMap && expected === 'never') return ['is not a known key', suggest(key, message.split(' '))]
  if (isMap && expected !== 'Object') return ['is missing', 'Add it, then try again']
  if (type === 'picklist') return [`can't be ${received}`, suggest(String(input), expected?.match(/[\w-]+/g) ?? [])]
  const shown = typeof input === 'string' ? JSON.stringify(input) : (SHAPES[received] ?? received)
  return [
    `must be ${isMap ? 'a map' : message}, not ${shown}`,
    'Correct it; docs/configuration.md in the package lists every key',
  ]
}

const SHAPES: Record<string, string> = { Object: 'a map', Array: 'a list', null: 'empty', Date: 'a date (quote it)' }

function keyOf(path: IssuePathItem[]): string {
  return path
    .map(({ key }, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('')
}
