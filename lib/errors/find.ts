import { errorInJson } from './json-line.ts'
import { DETAIL, isLibraryTraceLine, isTraceLine, statesError, statusIn } from './line-kinds.ts'

/** A line of a log, without colour. */
export interface TimedLine {
  time: string
  text: string
}

/** One error as it was logged. */
export interface FoundError {
  time: string
  lines: string[]
  /** The failed request that was logged right before or after it. */
  request?: string
}

/** An error, and its place among the lines: from `start` up to `end`. */
interface Span extends FoundError {
  start: number
  end: number
  endTime: string
  hasTrace: boolean
  /** `python` is inside a trace, which ends with the error's own line. An error from JSON is `whole`. */
  state: 'open' | 'python' | 'whole'
}

/** What concurrently, Turborepo, Compose and Rails' tags put before every line. */
const PREFIX = /^(?:\[[\w:.-]+\]|[\w@/-]+:[a-z][\w:-]*:|[a-z][\w.-]* +\|) /
const CHAINED = /^(?:The above exception|During handling of)/
/** Besides a `DETAIL`: the end of a printed object, Postgres's remarks, and what Go and PHP put in a trace. */
const GOES_ON =
  /^(?:[\]})]+[,;:]?$|(?:DETAIL|HINT|LINE \d+|CONTEXT): |created by |\[signal |[\w./-]+[.(]\S*\(.*\)$|Stack trace:|\[stacktrace\])/
/** Next.js starts lines with one space, Puma and npm with a dash or an arrow, and Node an uncaught error with its place. */
const STARTS_ANEW = /^(?: [^\s\d]|[-+>] (?!.*[|/])|\S+:\d+$)/
/** Milliseconds between the lines that one event logs, and between those of one error. */
const [AT_ONCE, SAME_ERROR] = [50, 1000]
const MAX_MESSAGE_LINES = 30

/** The errors in one program's output, each with its whole trace. */
export function findErrors(output: TimedLine[]): FoundError[] {
  const spans = spansIn(output.filter(({ text }) => text.trim()))
  return withRequests(spans.filter((span, index) => !isEcho(span, spans.slice(index + 1, index + 3))))
}

function spansIn(lines: TimedLine[]): Span[] {
  const bare = lines.map(({ text }) => text.replace(PREFIX, ''))
  const spans: Span[] = []
  for (const [index, { time, text }] of lines.entries()) {
    const [line = '', previous = ''] = [bare[index], bare[index - 1]]
    const last = spans.at(-1)
    const isJson = /^\{ ?"/.test(line)
    const decoded = isJson ? errorInJson(line) : undefined
    if (decoded)
      spans.push({
        ...newSpan(index, time),
        lines: decoded,
        end: index + 1,
        hasTrace: decoded.some(isTraceLine),
        state: 'whole',
      })
    if (isJson) continue
    const isTrace = isTraceLine(line)
    let span =
      last && (last.end === index ? goesOn(last, line, previous, time) : isTrace && awaitsTrace(last, index, time))
        ? last
        : undefined
    if (!span && !isTrace && !statesError(text)) continue
    if (!span) spans.push((span = newSpan(Math.max(index - linesBefore(bare, index), last?.end ?? 0), time)))
    // The first line keeps its prefix, which may be its level.
    for (; span.end <= index; span.end++)
      span.lines.push((span.end === span.start && !isTrace ? lines[span.end]?.text : bare[span.end]) ?? '')
    span.endTime = time
    span.hasTrace ||= isTrace
    span.state = line.startsWith('Traceback ') || (span.state === 'python' && /^\s/.test(line)) ? 'python' : 'open'
  }
  return spans
}

function newSpan(start: number, time: string): Span {
  return { time, lines: [], start, end: start, endTime: time, hasTrace: false, state: 'open' }
}

/** How many of the lines above an error's first known line are part of it. */
function linesBefore(lines: string[], index: number): number {
  const [line = '', previous = '', place = ''] = [lines[index], lines[index - 1], lines[index - 3]]
  if (isTraceLine(line)) return line.startsWith('Traceback ') ? 0 : 1
  // Node prints the place, the source and a caret above an uncaught error.
  return /^\s*\^+$/.test(previous) && /:\d+$/.test(place) && !isLibraryTraceLine(place) ? 3 : 0
}

/** Whether the line right after an error is a part of it. */
function goesOn(span: Span, line: string, previous: string, time: string): boolean {
  if (span.state === 'whole' || isRequest(span) || !isWithin(SAME_ERROR, span.endTime, time)) return false
  if (span.state === 'python') return true
  if (line.startsWith('Traceback ')) return !span.hasTrace || CHAINED.test(previous)
  return isTraceLine(line) || CHAINED.test(line) || GOES_ON.test(line) || (DETAIL.test(line) && !STARTS_ANEW.test(line))
}

/** Whether the lines between an error and a trace are the rest of its message. */
function awaitsTrace(span: Span, index: number, time: string): boolean {
  const isNear = index - span.start < MAX_MESSAGE_LINES && isWithin(AT_ONCE, span.time, time)
  return isNear && span.state === 'open' && !span.hasTrace && !isRequest(span)
}

/** A library may log a line about an error just before the app logs all of it. */
function isEcho({ lines, time }: Span, following: Span[]): boolean {
  const [, gist] = (lines.length === 1 && /(?:failed|error): +(?:error: )?(.{20,40})/i.exec(lines[0] ?? '')) || []
  const repeats = (next: Span): boolean =>
    next.hasTrace && isWithin(AT_ONCE, time, next.time) && next.lines.some((line) => line.includes(gist ?? ''))
  return gist !== undefined && following.some(repeats)
}

/** Joins each failed request with the trace beside it. */
function withRequests(spans: Span[]): FoundError[] {
  const errors: Span[] = []
  for (const span of spans) {
    const last = errors.at(-1)
    const isBeside = last && !last.request && last.end === span.start && isWithin(AT_ONCE, last.endTime, span.time)
    if (isBeside && last.hasTrace && isRequest(span)) last.request = span.lines[0]
    else if (isBeside && span.hasTrace && isRequest(last)) errors.splice(-1, 1, { ...span, request: last.lines[0] })
    else errors.push(span)
  }
  return errors.map(({ time, lines, request }) => ({ time, lines, request }))
}

function isRequest({ lines, state }: Span): boolean {
  return state === 'open' && lines.length === 1 && statusIn(lines[0] ?? '') !== undefined
}

function isWithin(limit: number, earlier: string, later: string): boolean {
  return earlier === later || Date.parse(later) - Date.parse(earlier) <= limit
}
