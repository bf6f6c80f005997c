import { isLibraryFrame, LIBRARY_PATH } from '../../errors/line-kinds.ts'
import { linesOf } from '../../errors/plain-text.ts'
import { nearDifference } from './long-values.ts'
import { literal } from './text.ts'

const JS_FRAME = /^\s*(?:at|❯) (?:.*[ (])?([^\s()]+?:\d+)(?::\d+)?\)?(?: \{)?$/
const RUBY_FRAME = /^\s*(?:# |from )?(\S+?:\d+):in [`'][^`']*'$/
const DOTNET_FRAME = /^\s*at .+ in (\S+):line (\d+)$/
/** PHP's, and Elixir's. */
const PLAIN_FRAME = /^\s*(?:\(\w+ [\d.]+\) )?(\S+\.(?:php:\d+$|exs?:\d+(?=: \S+$)))/
const PYTHON_FRAME = /^\s*File "(.+)", line (\d+)/
const PYTEST_FRAME = /^\S+\.py:\d+: (?:in \S+|\w*)$/
/** As pytest and go test put it, with a message after it. */
const PLACE_FIRST = /^\s*(\S+\.(?:py|go):\d+):/
const FILLER =
  /^\s*(?:at .*\((?:<anonymous>|index \d+|native)\)(?: \{)?|at <anonymous>|Traceback \(most recent call last\):|[~^]+|\? [ ^+-]*|@@ [-+\d, ]*@@|Node\.js v[\d.]+|Require stack:|- \S*node_modules\/\S*|throw err;|node:\S+:\d+)$/
const NOT_FOUND_FIELDS = /^ *code: 'MODULE_NOT_FOUND',\n *requireStack: \[[^\]]*\]\n *\}$/gm
const CODE_FRAME = /^\s*(?:>\s*)?\d+ ?\|(?: |$)|^\s*\|\s*\^/
const MAX_FRAMES = 5
/** Lines above which a diff keeps only what lies near a change. */
const LONG_DIFF = 20

/** The `file:line` that a line of a stack trace points at. */
export function placeIn(line: string): string | undefined {
  const [, file, number] = PYTHON_FRAME.exec(line) ?? DOTNET_FRAME.exec(line) ?? []
  if (file) return `${file}:${number}`
  const frame = JS_FRAME.exec(line) ?? RUBY_FRAME.exec(line) ?? PLAIN_FRAME.exec(line) ?? PLACE_FIRST.exec(line)
  return frame?.[1]?.replace(/^\.\//, '')
}

/** Whether a line says nothing but its place. */
export function isBareFrame(line: string): boolean {
  return [JS_FRAME, RUBY_FRAME, DOTNET_FRAME, PLAIN_FRAME, PYTEST_FRAME].some((frame) => frame.test(line))
}

/** Shortens the paths under `root`. One in quotes stays, since it may be a value that a test compares. */
export function relative(text: string, root: string): string {
  return text.replace(new RegExp(`(?<=^|[\\s([]|File ")(?:file://)?${literal(root)}/`, 'g'), '')
}

/** The lines without frameworks' frames and decoration, and with paths from the worktree's root. */
export function withoutNoise(text: string, root: string): string[] {
  let foreignIndent = Infinity
  return linesOf(relative(text.replace(NOT_FOUND_FIELDS, ''), root)).filter((line) => {
    // Python quotes a frame's source beneath it.
    if (indentOf(line) > foreignIndent) return false
    const place = placeIn(line)
    const namesNoPath = place === undefined ? /^\s*at /.test(line) : !place.includes('/')
    const foreign = LIBRARY_PATH.test(place ?? '') || (namesNoPath && isLibraryFrame(line))
    foreignIndent = foreign && PYTHON_FRAME.test(line) ? indentOf(line) : Infinity
    return !foreign && !FILLER.test(line)
  })
}

/** A failure's lines, less quoted source, repeated and distant frames, and the unchanged bulk of a diff. */
export function condense(lines: string[]): string[] {
  const frames = new Set<string | undefined>()
  // A compiler's quote is the message itself, and no stack gives its place.
  const located =
    lines.some(isBareFrame) && !lines.some((line) => /SyntaxError|Transform failed|PARSE_ERROR/.test(line))
  const kept = withOneDiff(lines).filter((line) => {
    if (!isBareFrame(line)) return !(located && CODE_FRAME.test(line))
    const place = placeIn(line)
    return !frames.has(place) && (frames.add(place).size <= MAX_FRAMES || (/test|spec/.test(line) && frames.size < 50))
  })
  return nearDifference(kept.length > LONG_DIFF ? foldDiff(kept) : kept)
}

export function dedent(lines: string[]): string[] {
  const indent = lines.reduce((least, line) => Math.min(least, indentOf(line)), Infinity)
  return lines.map((line) => line.slice(indent))
}

/** node:assert puts a diff in its message, and runners add their own, some with the signs reversed. */
function withOneDiff(lines: string[]): string[] {
  const first = lines.findIndex((line) => line.trimStart().startsWith('+ actual - expected'))
  const second = lines.findIndex((line) => /^\s*(?:\+ expected - actual|- Expected)$/.test(line))
  return first >= 0 && first < second ? lines.toSpliced(first, second - first) : lines
}

function foldDiff(lines: string[]): string[] {
  const changed = lines.map((line) => /^\s*[-+]/.test(line))
  const first = changed.indexOf(true)
  if (first < 0) return lines
  const isNearChange = (index: number): boolean => changed.slice(Math.max(0, index - 2), index + 3).includes(true)
  const shown = lines.map((line, at) => at < Math.min(first, LONG_DIFF / 2) || isNearChange(at) || placeIn(line))
  return lines.flatMap((line, index) => {
    if (shown[index]) return line
    return shown[index - 1] ? `${' '.repeat(indentOf(lines[first] ?? ''))}…` : []
  })
}

function indentOf(line: string): number {
  return line.length - line.trimStart().length
}
