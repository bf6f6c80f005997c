import { CAUSE, DETAIL, isLibraryFrame, ROUTINE, shapeOf, SUSPECT } from './line-kinds.ts'
import { narrow, plainText } from './plain-text.ts'
import { Transcript, type Line } from './transcript.ts'

export interface QuoteOptions {
  /** The room for the quote, as it is printed. */
  bytes?: number
  /** Lines to cut even if they fit, such as those that are shown elsewhere. */
  without?: (line: string) => boolean
}

const BYTES = 7000
/** What printing adds to a line: the bar before it, and its newline. */
const MARGIN = 7
const CUT_MARK_BYTES = 30
const WIDTH = 400
const LAST_LINES = 4
/** A shape that comes more often than this is noise, of which a few lines will do. */
const COMMON = 40
const FEW = 3
const MAX_DETAILS = 20

/**
 * The one way to quote the output of something that failed. Output that fits is whole. Otherwise its errors and its end
 * are kept first, and then its rarest lines. The order never changes, and every cut is marked.
 */
export function quoteFailure(output: Transcript | string, { bytes = BYTES, without }: QuoteOptions = {}): string[] {
  const transcript = transcriptOf(output)
  const lines = transcript.lines().filter(({ text }) => !without?.(text))
  const whole = withCutsMarked(lines, transcript.length)
  if (sizeOf(whole) <= bytes) return whole
  const telling = lines.filter(isTelling)
  const errors = errorsIn(lines)
  const wanted = [
    ...lines.slice(-1),
    ...telling.slice(-LAST_LINES).toReversed(),
    ...errors.slice(0, FEW).flat(),
    // Every error gets its first lines before any other gets its details.
    ...errors.flatMap((error) => error.slice(0, 2)),
    ...errors.flat(),
    ...rarestFirst(telling.toReversed()),
  ]
  // A cut of one line would take about as much room as the line.
  const numbers = new Set(wanted.map(({ number }) => number))
  const between = lines.filter(
    ({ number, text }) => numbers.has(number - 1) && numbers.has(number + 1) && !isLibraryFrame(text),
  )
  return withCutsMarked(takeWhatFits([...wanted, ...between], bytes), transcript.length)
}

/** Only the errors in some output, once each, with their traces. Empty if there are none. */
export function quoteErrors(output: Transcript | string, bytes: number): string[] {
  const errors = errorsIn(transcriptOf(output).lines())
  const firsts = new Map(errors.toReversed().map((error) => [shapeOf(error[0]?.text ?? ''), error]))
  const lines = takeWhatFits(
    errors.filter((error) => firsts.get(shapeOf(error[0]?.text ?? '')) === error).flat(),
    bytes,
  )
  const from = lines[0]?.number ?? 0
  return withCutsMarked(
    lines.map(({ number, text }) => ({ number: number - from, text })),
    0,
  )
}

export function cutMark(count: number): string[] {
  return count > 0 ? [`… ${count} ${count === 1 ? 'line' : 'lines'} cut`] : []
}

function transcriptOf(output: Transcript | string): Transcript {
  if (typeof output !== 'string') return output
  const transcript = new Transcript()
  transcript.add(plainText(output))
  return transcript
}

function isTelling({ text }: Line): boolean {
  return !ROUTINE.test(text) && !isLibraryFrame(text)
}

/** Each error's own line, then its details. Causes come first, and rare errors before those that are logged often. */
function errorsIn(lines: Line[]): Line[][] {
  const indexes = new Map(lines.map((line, index) => [line, index]))
  const suspects = rarestFirst(lines.filter((line) => SUSPECT.test(line.text) && isTelling(line)))
  const causesFirst = suspects.toSorted((one, other) => Number(CAUSE.test(other.text)) - Number(CAUSE.test(one.text)))
  return causesFirst.map((line) => {
    const index = indexes.get(line) ?? 0
    const after = detailsOf(line, lines.slice(index + 1, index + 1 + MAX_DETAILS))
    // Python and Node print the trace, or the source, above the error.
    const before = detailsOf(line, lines.slice(Math.max(0, index - MAX_DETAILS), index).toReversed())
    return [line, ...after, ...before].filter(isTelling)
  })
}

/** Those of `neighbours`, nearest first, that belong to the error. */
function detailsOf(error: Line, neighbours: Line[]): Line[] {
  const end = neighbours.findIndex(
    ({ number, text }, index) =>
      Math.abs(number - error.number) !== index + 1 ||
      !DETAIL.test(text) ||
      ROUTINE.test(text) ||
      (number < error.number && /^\s+at /.test(text)),
  )
  return end < 0 ? neighbours : neighbours.slice(0, end)
}

function rarestFirst(lines: Line[]): Line[] {
  const byShape = new Map<string, Line[]>()
  for (const line of lines) {
    const shape = shapeOf(line.text)
    if (!byShape.get(shape)?.push(line)) byShape.set(shape, [line])
  }
  return [...byShape.values()]
    .sort((one, other) => one.length - other.length)
    .flatMap((alike) => (alike.length > COMMON ? alike.slice(0, FEW) : alike))
}

/** As many as fit, from the first, put back in the output's order. */
function takeWhatFits(wanted: Line[], bytes: number): Line[] {
  const taken = new Map<number, Line>()
  let room = bytes - CUT_MARK_BYTES
  for (const { number, text: whole } of wanted) {
    const text = narrow(whole, WIDTH)
    // A line on its own splits one cut in two, and a line between two others closes a cut.
    const newCuts = 1 - Number(taken.has(number - 1)) - Number(taken.has(number + 1))
    const size = sizeOf([text]) + newCuts * CUT_MARK_BYTES
    if (taken.has(number) || size > room) continue
    taken.set(number, { number, text })
    room -= size
  }
  return [...taken.values()].sort((one, other) => one.number - other.number)
}

function withCutsMarked(lines: Line[], length: number): string[] {
  const after = (index: number): number => (lines[index]?.number ?? -1) + 1
  return [
    ...lines.flatMap(({ number, text }, index) => [...cutMark(number - after(index - 1)), text]),
    ...cutMark(length - after(lines.length - 1)),
  ]
}

function sizeOf(lines: string[]): number {
  return lines.reduce((sum, line) => sum + Buffer.byteLength(line) + MARGIN, 0)
}
