import { CAUSE, isLibraryTraceLine, isTraceLine, shapeOf } from './line-kinds.ts'
import { narrow } from './plain-text.ts'
import { cutMark, quoteFailure } from './quote.ts'

/** A field of a printed error, such as `  code: 'EPIPE',`, and those that tell the most. */
const FIELD = /^\s+[\w$[\]'"-]+:(?: |$)/
const TELLING_FIELD = /^\s+(?:code|detail|hint|reason|message|constraint|status\w*|path|url|address|port): /
const CAUSE_FIELD = /^\s+\[?cause\]?: /
/** Brackets, underlines, empty fields and Go's goroutine numbers. */
const EMPTY = /^\s*(?:[\]})]+[,;]?|\S+: (?:undefined|null),?|goroutine \d+ .*|\.\.\. \d+ (?:more|lines matching).*)$/
const UNDERLINE = /^\s*[~^]+\)?:?$/
/** The numbers that tell one error from another: places in the code, and whom a call failed to reach. */
const TELLING_NUMBER = /\.[a-z]+(?:[:(]|", line )\d+|(?:REFUSED|dial tcp|status(?: code)?) \S+/g
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8}/gi

const WIDTH = { message: 400, loneLine: 200, field: 110 }
const BYTES = { whole: 4000, fields: 240 }

/** Equal for errors that differ only in their times, ids and fields. */
export function kindOf(lines: string[]): string {
  return partsOf(lines)
    .main.map((line) => shapeOf(line.replace(UUID, '0')) + (line.match(TELLING_NUMBER)?.join() ?? ''))
    .join('\n')
}

/** An error's messages, causes and own frames, and then as many of its fields as are worth the room. */
export function condense(lines: string[]): string[] {
  const { main, fields } = partsOf(lines)
  const width = lines.length > 1 ? WIDTH.message : WIDTH.loneLine
  const distinct = [...new Set(fields.map((field) => narrow(`  ${field.trim().replace(/,$/, '')}`, WIDTH.field)))]
  let room = BYTES.fields
  const kept = distinct
    .toSorted((one, other) => Number(TELLING_FIELD.test(other)) - Number(TELLING_FIELD.test(one)))
    // Once there are more than fit, a few telling ones will do.
    .filter(
      (field, _, all) =>
        (room -= field.length) >= 0 && (TELLING_FIELD.test(field) || all.join('').length <= BYTES.fields),
    )
  const text = main.map((line) => `${narrow(line, width)}\n`).join('')
  return [...quoteFailure(text, { bytes: BYTES.whole }), ...kept, ...cutMark(distinct.length - kept.length)]
}

function partsOf(lines: string[]): { main: string[]; fields: string[] } {
  const main: string[] = []
  const fields: string[] = []
  const frames = new Set<string>()
  /** Lines that are indented further than a field are the rest of its value. */
  let fieldIndent = Infinity
  let frame: { isLibrary: boolean; indent: number } | undefined
  for (const [index, line] of lines.entries()) {
    const indent = line.search(/\S/)
    if (isTraceLine(line)) {
      // A cause repeats the frames of the error that it led to.
      const text = line.replace(/ \{$/, '')
      const isLibrary = isLibraryTraceLine(line)
      const isJavaScript = /^\s+at /.test(line)
      if (!isLibrary && !(isJavaScript && frames.has(text.trim()))) main.push(text)
      frames.add(text.trim())
      frame = line.trimStart().startsWith('File ') ? { isLibrary, indent } : undefined
      fieldIndent = Infinity
    } else if (frame && indent > frame.indent) {
      // Python prints a frame's source below it.
      if (!frame.isLibrary && !UNDERLINE.test(line)) main.push(line)
    } else if (EMPTY.test(line) || isGoLibraryCall(lines[index + 1])) frame = undefined
    else {
      const isField =
        index > 0 && (FIELD.test(line) || indent > fieldIndent) && !CAUSE_FIELD.test(line) && !CAUSE.test(line)
      if (!isField || FIELD.test(line)) fieldIndent = isField ? indent : Infinity
      const isRepeated =
        indent > 0 && FIELD.test(line) && main.some((earlier) => earlier.endsWith(line.replace(/^.*: /, ': ')))
      if (isField) fields.push(line)
      else if (!isRepeated) main.push(line)
      frame = undefined
    }
  }
  return { main, fields }
}

/** Go prints a frame's function on the line above its place. */
function isGoLibraryCall(next: string = ''): boolean {
  return next.startsWith('\t/') && isLibraryTraceLine(next)
}
