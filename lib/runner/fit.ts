import { narrow } from '../errors/plain-text.ts'
import { clip } from './output/text.ts'
import { testsOf, type FailedTest, type Verdict } from './verdict.ts'

const MAX_BYTES = 7900
const MAX_LEAKS = 3

interface Detail {
  lines: number
  width: number
  /** How many failures keep their message. */
  detailed: number
  /** How many further tests are named. */
  named: number
}

const BRIEF = { lines: 18, width: 200 }
const COUNTS = [400, 300, 220, 160, 120, 90, 60, 45, 35, 28, 22, 17, 13, 10, 7, 5, 3, 2, 1]

/** Details give way before any name does. Where the names alone are too many, a few failures keep their details. */
const DETAILS: Detail[] = [
  ...[
    { lines: Infinity, width: 1000, detailed: Infinity },
    { lines: 120, width: 400, detailed: Infinity },
    { lines: 60, width: 300, detailed: Infinity },
    { lines: 30, width: 240, detailed: Infinity },
    ...COUNTS.map((detailed) => ({ ...BRIEF, detailed })),
    { lines: 6, width: 120, detailed: 1 },
  ].map((detail) => ({ ...detail, named: Infinity })),
  ...COUNTS.map((named) => ({ ...BRIEF, detailed: 5, named })),
  { lines: 6, width: 100, detailed: 1, named: 0 },
]

/** Renders as much of a verdict as fits in 8 KB. Every cut is marked. */
export function fit(verdict: Verdict, render: (verdict: Verdict) => string): string {
  let text = ''
  for (const detail of DETAILS) {
    text = render(cut(verdict, detail))
    if (Buffer.byteLength(text) <= MAX_BYTES) break
  }
  return text
}

function cut(verdict: Verdict, { lines, width, detailed, named }: Detail): Verdict {
  const fitLine = (line: string): string => narrow(line, width)
  const shorten = (text: string, count: number): string => clip(text.split('\n'), count).map(fitLine).join('\n')
  // A quote was made to fit, long lines and all.
  const quote = (text: string): string => (lines === Infinity ? text : shorten(text, lines))
  const fitTest = <T extends FailedTest>(test: T): T => {
    return { ...test, name: fitLine(test.name), place: test.place && fitLine(test.place) }
  }
  const rest = verdict.failures.slice(detailed)
  const undetailed = rest.flatMap(testsOf).slice(0, named)
  let room = named - undetailed.length
  return {
    ...verdict,
    command: verdict.command && fitLine(verdict.command),
    reason: verdict.reason && fitLine(verdict.reason),
    failures: verdict.failures.slice(0, detailed).map((failure) => {
      const alike = failure.alike.slice(0, room)
      room -= alike.length
      const [message, output] = [shorten(failure.message, lines), shorten(failure.output, Math.ceil(lines / 3))]
      return { ...fitTest(failure), message, output, alike: alike.map(fitTest) }
    }),
    undetailed: undetailed.map(fitTest),
    omitted: rest.reduce((sum, { count }) => sum + count, verdict.omitted) - undetailed.length,
    excerpt: quote(verdict.excerpt),
    serviceErrors: verdict.serviceErrors.map((errors) => ({ ...errors, text: quote(errors.text) })),
    leaks: verdict.leaks.slice(0, MAX_LEAKS).map(fitLine),
    unapproved: clip(verdict.unapproved, lines).map(fitLine),
  }
}
