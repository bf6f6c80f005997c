import type { Report } from '../formats/format.ts'
import type { Failure } from '../verdict.ts'
import type { Evidence } from './evidence.ts'
import { clip } from './text.ts'
import { condense, dedent, isBareFrame, placeIn, relative, withoutNoise } from './tidy.ts'

const MAX_FAILURES = 400
const MAX_ALIKE = 400
/** Failures of one shape that keep their place in the order. */
const FEW = 3
const MAX_LINES = 120
/** Lines that differ from test to test even when the cause is one: quoted source. */
const SOURCE = /^\s*(?:> |Failure\/Error: )/
/** Likewise: addresses in memory, go test's places, ports chosen by the system, UUIDs and temporary folders. */
const INCIDENTAL =
  /0x[\da-f]+|(?<!\S)\S+\.go:\d+:|(?<=127\.0\.0\.1|localhost|::1\]?):[3-6]\d{4}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|\/tmp\/[\w.-]+/g

/** Tidies the runners' reports, and folds those with one cause into one failure. */
export function failuresOf(reports: Evidence['reports'], root: string): { failures: Failure[]; omitted: number } {
  const byCause = new Map<string, Failure>()
  for (const report of reports) {
    const failure = tidy(report, root)
    if (report.label) failure.name = `${report.label} > ${failure.name}`
    const { name, place } = failure
    const cause = causeOf(failure)
    const first = byCause.get(cause)
    if (!first) byCause.set(cause, failure)
    else if (first.name !== name || first.place !== place) {
      if (first.count++ <= MAX_ALIKE) first.alike.push({ name, place })
    }
  }
  const failures = variedFirst(byCause)
  const omitted = failures.splice(MAX_FAILURES).reduce((sum, { count }) => sum + count, 0)
  return { failures, omitted }
}

/** Output is cut from the end, so many failures that differ only in their values must not bury the odd one out. */
function variedFirst(byCause: Map<string, Failure>): Failure[] {
  const seen = new Map<string, number>()
  const [varied, repetitive]: [Failure[], Failure[]] = [[], []]
  for (const [cause, failure] of byCause) {
    const shape = cause.replace(/\d+|"[^"\n]*"|'[^'\n]*'/g, '')
    const earlier = seen.get(shape) ?? 0
    seen.set(shape, earlier + 1)
    if (earlier < FEW) varied.push(failure)
    else repetitive.push(failure)
  }
  return [...varied, ...repetitive]
}

function tidy(report: Report, root: string): Failure {
  const printed = condense(withoutNoise(report.output ?? '', root))
  const stated = withoutNoise(report.body, root)
  // Where the runner has nothing to say, the test's own output is the message.
  const isMute = stated.every((line) => /^\s*'test failed'$/.test(line)) && printed.length > 0
  const lines = isMute ? printed : condense(stated)
  const places = lines.flatMap((line) => placeIn(line) ?? [])
  const given = report.place && relative(report.place, root).replace(/(:\d+):\d+$/, '$1')
  const place = places.find((candidate) => /test|spec/i.test(candidate)) ?? given ?? places[0] ?? null
  const message = lines.filter((line) => !(isBareFrame(line) && placeIn(line) === place))
  return {
    name: relative(report.name, root),
    place,
    message: clip(dedent(message), MAX_LINES).join('\n'),
    output: isMute ? '' : clip(dedent(printed), MAX_LINES / 4).join('\n'),
    alike: [],
    count: 1,
  }
}

/** A failure's message without what differs by chance, or from test to test. */
export function causeOf({ name, message }: Failure): string {
  const lines = message.replace(/^ *File ".*\n {4}.*/gm, '').split('\n')
  const said = lines.filter((line) => !isBareFrame(line) && !SOURCE.test(line)).join('\n')
  return said.replace(INCIDENTAL, '').trim() || `${name}\n${message}`
}
