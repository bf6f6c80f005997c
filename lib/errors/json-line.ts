import { isServerError } from './line-kinds.ts'

type Fields = Record<string, unknown>

/** Spares parsing the lines of a healthy service. */
const MAY_BE_ERROR = /err|exc|fatal|crit|panic|stack|:\s?"?(?:[56]0|5\d\d)\b/i
const BAD_LEVEL = /^(?:[56]0|err(?:or)?|fatal|crit(?:ical)?|d?panic|alert|emerg(?:ency)?)$/i

// What pino, Bunyan, winston, zap, zerolog, slog, structlog and Monolog call each part.
const LEVEL = ['level_name', 'level', 'levelname', 'severity', 'log.level']
const MESSAGE = ['msg', 'message', 'event']
const ERROR = ['err', 'error', 'exception']
const TRACE = ['stack', 'stacktrace', 'stack_trace', 'exc_info', 'traceback']
const REQUEST = [['method'], ['url', 'path', 'uri'], ['statusCode', 'status', 'status_code']]
const SHOWN_OR_ROUTINE = new Set([
  ...LEVEL,
  ...MESSAGE,
  ...ERROR,
  ...TRACE,
  ...REQUEST.flat(),
  ...'time timestamp ts pid hostname v type name'.split(' '),
])

/** The error that a line of JSON tells of, as the lines that a plain logger would have written. */
export function errorInJson(line: string): string[] | undefined {
  const entry = MAY_BE_ERROR.test(line) ? parse(line) : {}
  const error = fieldsOf(ERROR.map((key) => entry[key]).find((value) => typeof value === 'object'))
  const request = REQUEST.map((keys) => textOf({ ...entry, ...fieldsOf(entry.req), ...fieldsOf(entry.res) }, keys))
  const [trace, summary] = [textOf({ ...entry, ...error }, TRACE), request[1] ? request.join(' ').trim() : '']
  if (!BAD_LEVEL.test(textOf(entry, LEVEL)) && !trace.includes('\n') && !(summary && isServerError(request[2])))
    return undefined
  const messages = new Set([textOf(entry, MESSAGE), textOf(entry, ERROR), textOf(error, MESSAGE)])
  const head = [summary, ...[...messages].filter((message) => !trace.includes(message))].filter(Boolean).join(': ')
  const rest = Object.entries({ ...error, ...entry }).flatMap(([key, value]) =>
    typeof value === 'object' || SHOWN_OR_ROUTINE.has(key) ? [] : `  ${key}: ${JSON.stringify(value)}`,
  )
  const lines = `${head}\n${trace}`.split('\n').filter((text) => text.trim())
  return lines.length > 0 ? [...lines, ...rest] : [line]
}

function parse(line: string): Fields {
  try {
    return fieldsOf(JSON.parse(line))
  } catch (error) {
    if (error instanceof SyntaxError) return {}
    throw error
  }
}

function fieldsOf(value: unknown): Fields {
  return typeof value === 'object' ? { ...value } : {}
}

/** The first of these keys that holds text or a number. Nest's logger for winston puts its trace in a list. */
function textOf(fields: Fields, keys: string[]): string {
  const value = keys
    .flatMap((key) => fields[key])
    .find((found) => typeof found === 'string' || typeof found === 'number')
  return String(value ?? '')
}
